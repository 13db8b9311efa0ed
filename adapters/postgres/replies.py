"""Replies kept under their idempotency keys, sealed because one may hold a new token."""

from __future__ import annotations

import hmac
from dataclasses import dataclass

from adapters.postgres.database import Sql
from adapters.postgres.vault import Vault
from domain.errors import Conflict


@dataclass(frozen=True)
class Idempotency:
    """`key` is the caller's, qualified by who they are; `request` is what they asked for under it."""

    key: str
    request: bytes

    def earlier_reply(self, sql: Sql, vault: Vault) -> bytes | None:
        for row in sql.rows("SELECT * FROM brain_log.replies WHERE request = %s", self.key):
            if row["fingerprint"] != self._fingerprint(vault):
                raise Conflict("This Idempotency-Key was already used for a different request.")
            return vault.open(self.key, row["sealed"])
        return None

    def keep(self, sql: Sql, vault: Vault, reply: bytes) -> None:
        sealed = vault.current_key(sql).seal(self.key, reply)
        sql.execute("INSERT INTO brain_log.replies VALUES (%s, %s, %s)", self.key, self._fingerprint(vault), sealed)

    def _fingerprint(self, vault: Vault) -> str:
        # Keyed, since a request may hold a password.
        return hmac.new(vault.signing_key.encode(), self.request, "sha256").hexdigest()


def forget_old_replies(sql: Sql) -> None:
    sql.execute("DELETE FROM brain_log.replies WHERE time < now() - interval '7 days'")
