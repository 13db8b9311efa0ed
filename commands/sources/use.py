"""Listing sources, and running SQL on them."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from commands.brain import languages
from commands.call import Call
from commands.operation import Agents, Input, Page, Paged, page_of, query
from commands.sources.access import usable_source, usable_sources
from commands.sources.executor import Executor
from commands.sources.onboard import SourceName
from domain.access.actor import Permission
from domain.sources.result import SHOWN_ROWS, Result
from domain.sources.suggestions import suggestions


class ListSources(Paged, frozen=True):
    """List the sources that you may ask, each with questions that it can answer."""


class Askable(Struct, frozen=True):
    name: str
    tables: list[str]
    questions: list[str]


@query(needs=Permission.CHAT, agents=Agents.ALLOWED)
def list_sources(call: Call, request: ListSources) -> Page[Askable]:
    contracts = {source.name: call.brain.library.contract(call.actor.tenant, source) for source in usable_sources(call)}
    found = [
        Askable(name, [table.title for table in contract.tables], suggestions(contract, call.voice, languages()))
        for name, contract in contracts.items()
    ]
    return page_of(found, request)


class RunQuery(Input, frozen=True):
    """Run one SELECT statement on a source, through the guard."""

    source: SourceName
    sql: str
    limit: Annotated[int, Meta(ge=1, le=10_000)] = SHOWN_ROWS


@query(needs=Permission.QUERY)
def run_query(call: Call, request: RunQuery) -> Result:
    return Executor.of(call, usable_source(call, request.source)).run(request.sql, limit=request.limit)
