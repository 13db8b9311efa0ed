"""The sources that a person may ask."""

from __future__ import annotations

from litestar import Response, get

from api.gateway import Http, visit_of
from api.navigation import Entry, list_page
from api.rendering import render
from domain.access.actor import Permission
from domain.voice import translatable

list_page(Entry(10, translatable("Sources"), "database", "/sources", Permission.CHAT))


@get("/sources")
async def sources(request: Http) -> Response[str]:
    visit = await visit_of(request)
    return render(visit, "sources/page.html", sources=(await visit.call("list_sources")).items)


ROUTES = (sources,)
