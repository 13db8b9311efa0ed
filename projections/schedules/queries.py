from __future__ import annotations

from datetime import datetime

from msgspec import Struct

from adapters.postgres.database import Sql


class Schedule(Struct, frozen=True):
    id: str
    owner: str
    cron: str
    question: str
    created: datetime


def live(sql: Sql, tenant: str, owner: str | None = None) -> list[Schedule]:
    """One person's, or everyone's."""
    statement = "SELECT * FROM schedules WHERE tenant = %s AND owner = coalesce(%s, owner) ORDER BY created"
    return sql.all(Schedule, statement, tenant, owner)
