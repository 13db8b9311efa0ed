"""Checking, hashing and keeping passwords."""

from __future__ import annotations

import threading
from functools import cache
from typing import Annotated

import argon2
from msgspec import Meta

from commands.access.authenticate import WAYS_IN, require_current, revoke_all
from commands.call import Call
from commands.unit import Unit
from domain.access import users
from domain.errors import Invalid
from domain.events import Receipt

SHORTEST = 10
Secret = Annotated[str, Meta(max_length=1000)]

_HASHER = argon2.PasswordHasher()
# Each hash takes 64 MB, and strangers can ask for them.
_AT_ONCE = threading.BoundedSemaphore(4)


@cache
def _decoy() -> str:
    return _HASHER.hash("")


def stored(call: Call | Unit, user_id: str) -> str | None:
    return call.brain.log.vault.get(call.sql, f"password/{user_id}")


def fits(password: str, hashed: str | None) -> bool:
    """Takes as long without a hash as with one, so that timing shows no one's address."""
    with _AT_ONCE:
        decoy = _decoy()
        try:
            return _HASHER.verify(hashed or decoy, password) and hashed is not None
        except argon2.exceptions.VerificationError:
            return False


def hash_new(password: str) -> str:
    if len(password) < SHORTEST:
        raise Invalid("A password needs at least {count} characters.", count=SHORTEST)
    with _AT_ONCE:
        return _HASHER.hash(password)


def save(unit: Unit, user_id: str, hashed: str) -> Receipt:
    """This ends the person's links, and every session but the caller's."""
    require_current(unit)
    unit.brain.log.vault.put(unit.sql, f"password/{user_id}", hashed)
    revoke_all(unit, user_id, WAYS_IN, keep=unit.actor.credential)
    return unit.append(users.STREAM, user_id, [users.PasswordSet()])
