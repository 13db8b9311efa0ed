from __future__ import annotations

from msgspec import Struct

from adapters.postgres.database import Sql


class Workspace(Struct, frozen=True):
    """`sources` are ids."""

    id: str
    name: str
    sources: tuple[str, ...]


def everything(sql: Sql, tenant: str) -> list[Workspace]:
    return sql.all(Workspace, "SELECT * FROM workspaces WHERE tenant = %s ORDER BY lower(name)", tenant)
