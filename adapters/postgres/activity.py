"""Counts of recent attempts, and when each token was last used. Every process sees the same ones."""

from __future__ import annotations

import time
from datetime import datetime, timedelta
from importlib.resources import files
from weakref import WeakKeyDictionary

from adapters.postgres.database import Database, Sql

# For each database whose tables are in place, the minute in which this process last noted each token.
_NOTED: WeakKeyDictionary[Database, dict[str, int]] = WeakKeyDictionary()


class Activity:
    def __init__(self, database: Database, within: Sql | None = None) -> None:
        """`within` is a transaction to take part in."""
        self._sql = within or database
        if database not in _NOTED:
            with database.transaction() as sql:
                if sql.value("SELECT to_regclass('brain_log.token_uses')") is None:
                    sql.execute("SELECT pg_advisory_xact_lock(hashtext('activity.sql'), 0)")
                    sql.execute(files(__package__).joinpath("activity.sql").read_text())
        self._noted = _NOTED.setdefault(database, {})

    def count(self, name: str, window: timedelta) -> int:
        """Add one, and give the total since the window opened. The first one opens it."""
        self._sql.execute(
            """DELETE FROM brain_log.tallies WHERE name IN (
                SELECT name FROM brain_log.tallies WHERE until < now() FOR UPDATE SKIP LOCKED
            )"""
        )
        statement = """INSERT INTO brain_log.tallies AS t VALUES (%s, 1, now() + %s)
            ON CONFLICT (name) DO UPDATE SET count = t.count + 1 RETURNING count"""
        return int(self._sql.value(statement, name, window))

    def uncount(self, name: str) -> None:
        self._sql.execute("UPDATE brain_log.tallies SET count = count - 1 WHERE name = %s AND count > 0", name)

    def forget(self, name: str) -> None:
        self._sql.execute("DELETE FROM brain_log.tallies WHERE name = %s", name)

    def note_use(self, token_id: str) -> None:
        """To the minute, so that a busy token's requests write nothing."""
        if self._noted.get(token_id) != (minute := int(time.time() // 60)):
            statement = (
                "INSERT INTO brain_log.token_uses VALUES (%s, now()) ON CONFLICT (id) DO UPDATE SET time = now()"
            )
            self._sql.execute(statement, token_id)
            self._noted[token_id] = minute

    def last_uses(self, token_ids: list[str]) -> dict[str, datetime]:
        rows = self._sql.rows("SELECT * FROM brain_log.token_uses WHERE id = ANY(%s)", token_ids)
        return {row["id"]: row["time"] for row in rows}
