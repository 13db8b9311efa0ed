"""Searching one tenant's events by their envelopes."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from eventsourcing.persistence import StoredEvent

from adapters.postgres.codec import qualified
from adapters.postgres.database import Sql

_ENVELOPE = "(convert_from(state, 'UTF8')::json -> 'record' -> 'envelope' ->> '{}')"


class Wanted(NamedTuple):
    """`tag` and `stream` match by their start."""

    tenant: str
    tag: str
    stream: str
    actor: str | None
    correlation: str | None
    start: datetime | None
    end: datetime | None


def page(sql: Sql, wanted: Wanted, before: int | None, limit: int) -> list[StoredEvent]:
    """Newest first."""
    where, values = _where(wanted, before)
    statement = f"""SELECT originator_id, originator_version, topic, state FROM brain_log.events
        WHERE {where} ORDER BY notification_id DESC LIMIT %s"""
    return [StoredEvent(**row) for row in sql.rows(statement, *values, limit)]


def count(sql: Sql, wanted: Wanted) -> int:
    where, values = _where(wanted, None)
    return int(sql.value(f"SELECT count(*) FROM brain_log.events WHERE {where}", *values))


def _where(wanted: Wanted, before: int | None) -> tuple[str, list[object]]:
    tests = {
        "starts_with(originator_id, %s)": qualified(wanted.tenant, wanted.stream),
        "starts_with(topic, %s)": wanted.tag or None,
        "notification_id < %s": before,
        f"{_ENVELOPE.format('actor')} = %s": wanted.actor,
        f"{_ENVELOPE.format('correlation')} = %s": wanted.correlation,
        f"{_ENVELOPE.format('time')}::timestamptz >= %s": wanted.start,
        f"{_ENVELOPE.format('time')}::timestamptz < %s": wanted.end,
    }
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(given), list(given.values())
