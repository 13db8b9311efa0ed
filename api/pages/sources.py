"""The sources that a person may ask, and the editor of those whose contracts they may change."""

from __future__ import annotations

from litestar import Response, get
from litestar.params import FromPath

from api.gateway import Http, visit_of
from api.navigation import Entry, list_page
from api.rendering import render
from domain.access.actor import Permission
from domain.errors import NotFound
from domain.sources import formulas
from domain.sources.contract import Contract
from domain.sources.editing.changes import Part, parts
from domain.sources.editing.edits import is_date, uses_for
from domain.voice import translatable

list_page(Entry(10, translatable("Sources"), "database", "/sources", Permission.CHAT))


_TABS = ("definitions", "entities", "joins", "notes", "models")
_ADDABLE: tuple[Part, ...] = ("measure", "condition", "check", "synonym", "join")
_FORMS: tuple[Part, ...] = (*_ADDABLE, "entity", "column", "unclear")
_ALL = 1000


@get("/sources")
async def sources(request: Http) -> Response[str]:
    visit = await visit_of(request)
    askable, managed = [(await visit.call(name, limit=_ALL)).items for name in ("list_sources", "list_contracts")]
    by_name = {"askable": {each.name: each for each in askable}, "managed": {each.name: each for each in managed}}
    return render(visit, "sources/page.html", **by_name)


@get("/sources/{name:str}")
async def contract(request: Http, name: FromPath[str]) -> Response[str]:
    visit, tab = await visit_of(request), request.query_params.get("tab")
    review = await visit.call("review_contract", source=name)
    proposals = await visit.call("list_synonym_proposals", source=name)
    trust = await visit.call("list_trust", source=name) if tab == "models" else []
    tab = tab if tab in _TABS else _TABS[0]
    return render(visit, "sources/contract.html", review=review, proposals=proposals, trust=trust, tab=tab)


@get("/sources/{name:str}/edit/{part:str}")
async def form(request: Http, name: FromPath[str], part: FromPath[str]) -> Response[str]:
    """The side panel for one part. With no `name` in the query it is a new one, which may start with `words`."""
    visit, query = await visit_of(request), request.query_params
    latest = await visit.call("get_contract", source=name)
    named = parts(latest.contract)
    item = next((named.get((each, query.get("name", ""))) for each in _FORMS if each == part), None)
    if not item and (part not in _ADDABLE or "name" in query):
        raise NotFound("The contract has nothing of that kind called {name}.", name=query.get("name", part))
    return render(
        visit,
        f"sources/forms/{part}.html",
        base={"source": name, "version": latest.version},
        contract=latest.contract,
        item=item,
        query=query,
        dates=_dates(latest.contract),
        uses_for=uses_for,
        is_date=is_date,
    )


def _dates(contract: Contract) -> list[str]:
    return [
        formulas.written(table.name, each.name) for table in contract.tables for each in table.columns if is_date(each)
    ]


ROUTES = (sources, contract, form)
