"""Counts of recent attempts, and when each token was last used. Every process sees the same ones."""

from __future__ import annotations

import time
from datetime import datetime, timedelta

from adapters.postgres.database import Sql

# The minute in which this process last noted each token.
_NOTED: dict[str, int] = {}


class Activity:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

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
        if _NOTED.get(token_id) != (minute := int(time.time() // 60)):
            statement = (
                "INSERT INTO brain_log.token_uses VALUES (%s, now()) ON CONFLICT (id) DO UPDATE SET time = now()"
            )
            self._sql.execute(statement, token_id)
            _NOTED[token_id] = minute

    def last_uses(self, token_ids: list[str]) -> dict[str, datetime]:
        rows = self._sql.rows("SELECT * FROM brain_log.token_uses WHERE id = ANY(%s)", token_ids)
        return {row["id"]: row["time"] for row in rows}
