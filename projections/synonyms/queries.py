from __future__ import annotations

from datetime import datetime

from msgspec import Struct

from adapters.postgres.database import Sql

_OF_SOURCE = "SELECT * FROM synonym_proposals WHERE tenant = %s AND source_id = %s"


class Proposal(Struct, frozen=True):
    id: str
    phrase: str
    means: str
    proposed: datetime
    waiting: bool


def waiting(sql: Sql, tenant: str, source_id: str) -> list[Proposal]:
    return sql.all(Proposal, f"{_OF_SOURCE} AND waiting ORDER BY proposed DESC, id", tenant, source_id)


def same(sql: Sql, tenant: str, source_id: str, phrase: str, means: str) -> Proposal | None:
    """The earlier proposal of these words, whatever became of it."""
    statement = f"{_OF_SOURCE} AND lower(phrase) = lower(%s) AND lower(means) = lower(%s)"
    return sql.one(Proposal, statement, tenant, source_id, phrase, means)


def by_id(sql: Sql, tenant: str, source_id: str, proposal_id: str) -> Proposal | None:
    return sql.one(Proposal, f"{_OF_SOURCE} AND id = %s", tenant, source_id, proposal_id)
