"""The tenant's history, for auditors and admins."""

from __future__ import annotations

from litestar import Response, get
from litestar.params import FromPath

from api.gateway import Http, visit_of
from api.navigation import Entry, list_page
from api.rendering import render
from domain.access.actor import Permission
from domain.errors import NotFound
from domain.voice import translatable

list_page(Entry(180, translatable("History"), "scroll-text", "/history", Permission.AUDIT))
_FILTERS = ("tag", "actor", "day", "stream", "correlation")


@get("/history")
async def history(request: Http) -> Response[str]:
    visit, query = await visit_of(request), request.query_params
    filters = {name: query.get(name, "") for name in _FILTERS}
    page = await visit.call("list_events", limit=50, cursor=query.get("cursor"), **filters)
    return render(visit, "history/page.html", page=page, filters=filters)


@get("/history/{position:int}")
async def event(request: Http, position: FromPath[int]) -> Response[str]:
    visit = await visit_of(request)
    for found in (await visit.call("list_events", limit=1, cursor=str(position + 1))).items:
        if found.position == position:
            return render(visit, "history/event.html", event=found)
    raise NotFound("There is no such event.")


ROUTES = (history, event)
