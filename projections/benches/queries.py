from __future__ import annotations

from msgspec import Struct

from adapters.postgres.database import Sql
from domain.sources.trust import Freedom


class Trust(Struct, frozen=True):
    source_id: str
    model: str
    freedom: Freedom


def of_sources(sql: Sql, source_ids: list[str]) -> list[Trust]:
    return sql.all(Trust, "SELECT * FROM benches WHERE source_id = ANY(%s) ORDER BY model", source_ids)
