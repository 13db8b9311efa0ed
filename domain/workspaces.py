"""Workspaces: named sets of a tenant's sources."""

from __future__ import annotations

from domain.events import Event, Stream

STREAM: Stream[None] = Stream("workspace")


class WorkspaceSet(Event, frozen=True, tag="workspace.set"):
    """`sources` holds the ids of all that it gathers from now on."""

    name: str
    sources: tuple[str, ...]


class WorkspaceDeleted(Event, frozen=True, tag="workspace.deleted"):
    pass
