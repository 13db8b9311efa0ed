"""Listing sources."""

from __future__ import annotations

from msgspec import Struct

from commands.brain import languages
from commands.call import Call
from commands.operation import Agents, Page, Paged, page_of, query
from commands.sources.access import usable_sources
from domain.access.actor import Permission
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
