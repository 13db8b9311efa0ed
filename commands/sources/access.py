"""Which sources a person may ask."""

from __future__ import annotations

from commands.call import Call
from domain.access.actor import Permission
from domain.errors import NotFound
from domain.sources.events import SourceRef
from projections.sources import queries as sources


def usable_sources(call: Call) -> list[SourceRef]:
    """The approved sources that the caller may read, as they stand now."""
    found = sources.everything(call.sql, call.actor.tenant) if call.actor.may(Permission.MANAGE) else []
    return [SourceRef(source.id, source.name, source.approved) for source in found if source.approved]


def usable_source(call: Call, name: str) -> SourceRef:
    for source in usable_sources(call):
        if source.name == name:
            return source
    raise NotFound("There is no approved source called {name} that you may use.", name=name)
