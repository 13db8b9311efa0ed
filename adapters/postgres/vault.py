"""Secrets and the streams' keys, sealed under the installation's key and kept outside the log."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from adapters.files import write_private
from adapters.postgres.database import Sql
from domain.errors import Refused, Unavailable

_SIGNING_KEY = "signing-key"


class Key:
    """AES-256-GCM. What is sealed under one name does not open under another."""

    def __init__(self, secret: bytes) -> None:
        self._cipher = AESGCM(secret)

    def seal(self, name: str, clear: bytes) -> bytes:
        nonce = os.urandom(12)
        return nonce + self._cipher.encrypt(nonce, clear, name.encode())

    def open(self, name: str, sealed: bytes) -> bytes:
        return self._cipher.decrypt(sealed[:12], sealed[12:], name.encode())


class Vault:
    def __init__(self, key: Key, signing_key: str) -> None:
        self.key = key
        self.signing_key = signing_key

    def put(self, sql: Sql, name: str, secret: str) -> None:
        sql.execute(
            "INSERT INTO brain_vault.secrets VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed",
            name,
            self.key.seal(name, secret.encode()),
        )

    def get(self, sql: Sql, name: str) -> str | None:
        sealed = _sealed_secret(sql, name)
        return None if sealed is None else self.key.open(name, sealed).decode()

    def delete(self, sql: Sql, name: str) -> None:
        sql.execute("DELETE FROM brain_vault.secrets WHERE name = %s", name)

    def keys(self, sql: Sql, streams: Collection[str]) -> dict[str, Key | None]:
        """The key of each stream that has one; None where it was erased."""
        rows = sql.rows("SELECT * FROM brain_vault.keys WHERE name = ANY(%s)", list(streams)) if streams else []
        return {row["name"]: row["sealed"] and Key(self.key.open(row["name"], row["sealed"])) for row in rows}

    def writing_key(self, sql: Sql, stream: str) -> Key:
        known = self.keys(sql, [stream])
        if stream not in known:
            secret = os.urandom(32)
            sql.execute("INSERT INTO brain_vault.keys VALUES (%s, %s)", stream, self.key.seal(stream, secret))
            return Key(secret)
        if key := known[stream]:
            return key
        raise Refused("This was erased, and nothing more can be added to it.")

    def erase(self, sql: Sql, stream: str) -> None:
        sql.execute("UPDATE brain_vault.keys SET sealed = NULL WHERE name = %s", stream)


def _sealed_secret(sql: Sql, name: str) -> bytes | None:
    sealed: bytes | None = sql.value("SELECT sealed FROM brain_vault.secrets WHERE name = %s", name)
    return sealed


def open_vault(sql: Sql, key_file: Path) -> Vault:
    """Open the vault with the key in the file. A key is made only for a vault that has never had one."""
    proof = _sealed_secret(sql, _SIGNING_KEY)
    if not key_file.exists():
        if proof is not None:
            raise Unavailable(
                "The installation's key is missing. Put it back at {path}: the data cannot be read without it.",
                path=key_file,
            )
        write_private(key_file, os.urandom(32).hex())
    try:
        key = Key(bytes.fromhex(key_file.read_text()))
        if proof is not None:
            return Vault(key, key.open(_SIGNING_KEY, proof).decode())
    except (InvalidTag, ValueError):
        raise Unavailable("{path} is not this installation's key. Put the right key back.", path=key_file) from None
    vault = Vault(key, os.urandom(32).hex())
    vault.put(sql, _SIGNING_KEY, vault.signing_key)
    return vault
