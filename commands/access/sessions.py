"""Signing in and out, and passwords."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Annotated

import argon2
from msgspec import Meta

from commands.access.authenticate import Issued, actor_for, issue
from commands.access.users import Email, own_account, user_with
from commands.call import Call
from commands.operation import Input, command, task
from commands.unit import Unit
from domain.access import credentials, users
from domain.access.actor import Permission
from domain.access.credentials import Kind
from domain.errors import Invalid, Unauthenticated
from domain.events import Receipt
from projections.people import queries as people

SESSION_LIFETIME = timedelta(days=14)
_LINK_LIFETIME = timedelta(hours=24)
_SHORTEST_PASSWORD = 10
_HASHER = argon2.PasswordHasher()

Secret = Annotated[str, Meta(max_length=1000)]


@cache
def _decoy() -> str:
    return _HASHER.hash("")


def _password_fits(call: Call, user: people.User | None, password: str) -> bool:
    """Takes as long for a stranger as for a person with a password, so that timing shows no one's address."""
    stored = call.brain.log.vault.get(call.sql, f"password/{user.id}") if user else None
    try:
        return _HASHER.verify(stored or _decoy(), password) and stored is not None
    except argon2.exceptions.VerificationError:
        return False


class SignIn(Input, frozen=True):
    """Start a browser session with a password."""

    email: Email
    password: Secret


@task(needs=Permission.SIGN_IN)
def sign_in(call: Call, request: SignIn) -> Issued:
    user = people.by_email(call.sql, call.actor.tenant, request.email)
    if not _password_fits(call, user, request.password) or not user:
        raise Unauthenticated("The email address or the password is wrong.")
    signed_in = replace(call, actor=actor_for(user, call.actor.channel))
    return signed_in.write(lambda unit: issue(unit, Kind.SESSION, user.id, SESSION_LIFETIME))


class CreateSignInLink(Input, frozen=True):
    """Create the secret of a link that signs a person in once, within a day."""

    email: Email


@command(needs=Permission.OPERATE)
def create_sign_in_link(unit: Unit, request: CreateSignInLink) -> Issued:
    return issue(unit, Kind.LINK, user_with(unit.sql, unit.actor, request.email).id, _LINK_LIFETIME)


class SignInWithLink(Input, frozen=True):
    """Start a browser session with a one-time link."""

    secret: Secret


@task(needs=Permission.SIGN_IN)
def sign_in_with_link(call: Call, request: SignInWithLink) -> Issued:
    holder = people.holder(call.sql, Kind.LINK, credentials.digest(request.secret))
    if not holder:
        raise Unauthenticated("This link has expired or was already used. Ask for a new one.")

    def exchange(unit: Unit) -> Issued:
        unit.change(credentials.STREAM, holder.credential, credentials.use_link)
        return issue(unit, Kind.SESSION, holder.id, SESSION_LIFETIME)

    return replace(call, actor=actor_for(holder, call.actor.channel)).write(exchange)


class SignOut(Input, frozen=True):
    """End the session, or revoke the token, that makes this call."""


@command(needs=Permission.OWN_ACCOUNT)
def sign_out(unit: Unit, request: SignOut) -> Receipt:
    return unit.change(credentials.STREAM, unit.actor.credential or "", credentials.revoke)


class SetPassword(Input, frozen=True):
    """Choose your password. Changing one needs the current one, and ends your other sessions."""

    password: Secret
    current_password: Secret = ""


@task(needs=Permission.OWN_ACCOUNT)
def set_password(call: Call, request: SetPassword) -> Receipt:
    user = own_account(call.sql, call.actor)
    if len(request.password) < _SHORTEST_PASSWORD:
        raise Invalid("A password needs at least {count} characters.", count=_SHORTEST_PASSWORD)
    if user.has_password and not _password_fits(call, user, request.current_password):
        raise Invalid("The current password is wrong.")
    hashed = _HASHER.hash(request.password)

    def save(unit: Unit) -> Receipt:
        call.brain.log.vault.put(unit.sql, f"password/{user.id}", hashed)
        for session in people.credentials_of(unit.sql, user.id, Kind.SESSION):
            if session.id != call.actor.credential:
                unit.change(credentials.STREAM, session.id, credentials.revoke)
        return unit.append(users.STREAM, user.id, [users.PasswordSet()])

    return call.once(save, Receipt).result()
