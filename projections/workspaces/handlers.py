from __future__ import annotations

from collections.abc import Iterable

from adapters.postgres.database import Write
from domain.events import Envelope
from domain.workspaces import WorkspaceDeleted, WorkspaceSet
from projections.projection import Projection

WORKSPACES = Projection(
    "workspaces",
    "CREATE TABLE workspaces (id text PRIMARY KEY, tenant text NOT NULL, name text NOT NULL, sources text[] NOT NULL)",
)


@WORKSPACES.on(WorkspaceSet)
def changed(event: WorkspaceSet, at: Envelope) -> Iterable[Write]:
    statement = """INSERT INTO workspaces VALUES (%s, %s, %s, %s)
        ON CONFLICT (id) DO UPDATE SET name = excluded.name, sources = excluded.sources"""
    yield statement, (at.subject, at.tenant, event.name, list(event.sources))


@WORKSPACES.on(WorkspaceDeleted)
def deleted(event: WorkspaceDeleted, at: Envelope) -> Iterable[Write]:
    yield "DELETE FROM workspaces WHERE id = %s", (at.subject,)
