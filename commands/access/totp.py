"""Setting up, removing and resetting two-step verification."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import pyotp
from msgspec import Struct

from commands.access import authenticator
from commands.access.authenticate import WAYS_IN, revoke_all
from commands.access.sessions import Code
from commands.access.throttle import attempt
from commands.access.users import Email, name_of, own_account, user_with
from commands.call import Call
from commands.notifications import notify
from commands.operation import Input, command, task
from commands.unit import Unit
from domain.access.actor import Permission
from domain.errors import Conflict, Refused
from domain.events import Receipt
from domain.voice import translatable
from projections.people import queries as people

T = TypeVar("T")


def _unenrolled(unit: Unit) -> people.User:
    if (user := own_account(unit.sql, unit.actor)).has_totp:
        raise Conflict("Two-step verification is on already.")
    return user


def _with_code(call: Call, code: str, work: Callable[[Unit], T], reply: type[T]) -> T:
    user = own_account(call.sql, call.actor)
    if not user.has_totp:
        raise Refused("Two-step verification is off.")

    def checked(unit: Unit) -> T:
        authenticator.spend_code(unit, user.id, code)
        return work(unit)

    with attempt(call, "code", user, user.email):
        return call.once(checked, reply).result()


class BeginTotp(Input, frozen=True):
    """Get a seed for your authenticator app. Two-step verification is on once you confirm a code from it."""


class Seed(Struct, frozen=True):
    """`uri` is what the QR code holds."""

    seed: str
    uri: str


@command(needs=Permission.ENROL, opens_accounts=True)
def begin_totp(unit: Unit, request: BeginTotp) -> Seed:
    user = _unenrolled(unit)
    seed = authenticator.propose(unit, user.id)
    return Seed(seed, pyotp.TOTP(seed).provisioning_uri(name=user.email, issuer_name="Company Brain"))


class ConfirmTotp(Input, frozen=True):
    """Turn two-step verification on with a code from your app. Your other sessions end."""

    code: Code


class RecoveryCodes(Struct, frozen=True):
    """Each stands in for the app once. They are shown only now."""

    codes: list[str]


@command(needs=Permission.ENROL, opens_accounts=True)
def confirm_totp(unit: Unit, request: ConfirmTotp) -> RecoveryCodes:
    user = _unenrolled(unit)
    authenticator.confirm(unit, user.id, request.code)
    revoke_all(unit, user.id, WAYS_IN, keep=unit.actor.credential)
    return RecoveryCodes(authenticator.issue_recovery_codes(unit, user.id))


class RenewRecoveryCodes(Input, frozen=True):
    """Replace your recovery codes. It takes a code from your app, or one of the old ones."""

    code: Code


@task(needs=Permission.OWN_ACCOUNT, opens_accounts=True)
def renew_recovery_codes(call: Call, request: RenewRecoveryCodes) -> RecoveryCodes:
    def renew(unit: Unit) -> RecoveryCodes:
        return RecoveryCodes(authenticator.issue_recovery_codes(unit, unit.actor.id))

    return _with_code(call, request.code, renew, RecoveryCodes)


class RemoveTotp(Input, frozen=True):
    """Turn your two-step verification off. If your role requires it, you must then set it up again."""

    code: Code


@task(needs=Permission.OWN_ACCOUNT, opens_accounts=True)
def remove_totp(call: Call, request: RemoveTotp) -> Receipt:
    return _with_code(call, request.code, lambda unit: authenticator.remove(unit, unit.actor.id), Receipt)


class ResetTotp(Input, frozen=True):
    """Remove the second factor of someone who has lost it. Their sessions end, and they are told who did it."""

    email: Email


@command(needs=Permission.MANAGE, opens_accounts=True)
def reset_totp(unit: Unit, request: ResetTotp) -> Receipt:
    user = user_with(unit.sql, unit.actor, request.email)
    if user.id == unit.actor.id:
        raise Refused("Turn off your own two-step verification on your account page, with a code.")
    if not user.has_totp:
        raise Refused("Two-step verification is off.")
    revoke_all(unit, user.id, WAYS_IN)
    told = translatable("{name} turned off your two-step verification. If you did not ask for it, report it.")
    notify(unit, user.id, told, "/account", name=name_of(unit.actor))
    return authenticator.remove(unit, user.id)
