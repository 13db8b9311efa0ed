"""A person's second factor: the seed of their authenticator app, and their recovery codes."""

from __future__ import annotations

import base64
import hmac
import secrets
import textwrap

import pyotp

from commands.unit import Unit
from domain.access import users
from domain.access.credentials import digest
from domain.errors import Invalid
from domain.events import Receipt
from projections.people import queries as people

_STEP_SECONDS = 30
_RECOVERY_CODES = 10


def propose(unit: Unit, user_id: str) -> str:
    """A new seed, which counts for nothing until a code from it is confirmed."""
    seed = pyotp.random_base32()
    unit.brain.log.vault.put(unit.sql, f"totp/{user_id}", seed)
    return seed


def confirm(unit: Unit, user_id: str, code: str) -> None:
    step = _step_of(unit, user_id, code)
    if step is None:
        raise _wrong_code()
    unit.append(users.STREAM, user_id, [users.TotpEnabled(step)])


def spend_code(unit: Unit, user_id: str, code: str) -> None:
    """Accept a code from the app, or a recovery code. Under the log's lock, so each is accepted once."""
    step = _step_of(unit, user_id, code)
    if step is not None and step > people.last_totp_step(unit.sql, user_id):
        unit.append(users.STREAM, user_id, [users.CodeAccepted(step)])
        return
    vault, name = unit.brain.log.vault, f"recovery/{user_id}"
    unused = set((vault.get(unit.sql, name) or "").split())
    if digest(_plain(code)) not in unused:
        raise _wrong_code()
    vault.put(unit.sql, name, " ".join(unused - {digest(_plain(code))}))
    unit.append(users.STREAM, user_id, [users.RecoveryCodeUsed()])


def issue_recovery_codes(unit: Unit, user_id: str) -> list[str]:
    """Each is 80 random bits. They replace any earlier ones."""
    codes = [base64.b32encode(secrets.token_bytes(10)).decode().lower() for _ in range(_RECOVERY_CODES)]
    unit.brain.log.vault.put(unit.sql, f"recovery/{user_id}", " ".join(map(digest, codes)))
    unit.append(users.STREAM, user_id, [users.RecoveryCodesIssued(len(codes))])
    return ["-".join(textwrap.wrap(code, 4)) for code in codes]


def remove(unit: Unit, user_id: str) -> Receipt:
    for name in ("totp", "recovery"):
        unit.brain.log.vault.delete(unit.sql, f"{name}/{user_id}")
    return unit.append(users.STREAM, user_id, [users.TotpRemoved()])


def _step_of(unit: Unit, user_id: str, code: str) -> int | None:
    """The time step whose code this is, allowing for a clock that is one step out."""
    seed = unit.brain.log.vault.get(unit.sql, f"totp/{user_id}")
    if seed is None:
        return None
    now, typed, generator = int(unit.now.timestamp()) // _STEP_SECONDS, _plain(code).encode(), pyotp.HOTP(seed)
    fitting = (step for step in (now + 1, now, now - 1) if hmac.compare_digest(generator.at(step).encode(), typed))
    return next(fitting, None)


def _plain(code: str) -> str:
    return "".join(code.lower().replace("-", " ").split())


def _wrong_code() -> Invalid:
    return Invalid("This code is wrong or was already used.")
