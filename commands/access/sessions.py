"""Signing in and out. Every way in ends at `admit`, which is where a second factor is asked for."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, cast

import msgspec
from msgspec import Meta, Struct

from commands.access import authenticator, passwords
from commands.access.authenticate import Issued, actor_for, issue, revoke
from commands.access.passwords import Secret
from commands.access.throttle import attempt
from commands.access.users import Email, active_user_with, own_account
from commands.call import Call
from commands.operation import Input, command, task
from commands.unit import Unit
from domain.access import credentials
from domain.access.actor import Permission, Scope
from domain.access.credentials import Kind
from domain.access.sign_ins import ATTEMPTS, Method, SignedIn
from domain.errors import Invalid, Unauthenticated
from domain.events import Receipt
from projections.people import queries as people

Code = Annotated[str, Meta(max_length=64)]


class Admission(Struct, frozen=True):
    """A session's secret or, with `needs_code`, the secret to send to `sign_in_with_code`."""

    tenant: str
    secret: str
    needs_code: bool = False


def as_person(call: Call, user: people.User) -> Call:
    """The call of a stranger who has shown who they are."""
    actor = msgspec.structs.replace(actor_for(user, call.actor.channel), origin=call.actor.origin)
    return replace(call, actor=actor)


def admit(unit: Unit, method: Method, code: str | None = None) -> Admission:
    """Start a session for the unit's actor. If they have a second factor, it needs `code` now, or is asked for next."""
    user = own_account(unit.sql, unit.actor)
    if not user.active:
        raise Unauthenticated("This account is deactivated.")
    if user.has_totp:
        if code is None:
            return Admission(user.tenant, issue(unit, Kind.CHALLENGE, user.id, method).secret, needs_code=True)
        authenticator.spend_code(unit, user.id, code)
    unit.append(ATTEMPTS, user.id, [SignedIn(method, user.has_totp, unit.actor.origin)])
    return Admission(user.tenant, issue(unit, Kind.SESSION, user.id).secret)


def link_holder(call: Call, method: Method, secret: str, *kinds: Kind) -> people.Holder:
    with attempt(call, method):
        if holder := people.holder(call.sql, kinds, credentials.digest(secret)):
            return holder
        raise credentials.spent_link()


def use_link(unit: Unit, credential_id: str) -> None:
    unit.change(credentials.STREAM, credential_id, credentials.use_link)


class SignIn(Input, frozen=True):
    """Start a browser session with a password."""

    email: Email
    password: Secret


@task(needs=Permission.SIGN_IN)
def sign_in(call: Call, request: SignIn) -> Admission:
    user = people.by_email(call.sql, call.actor.tenant, request.email)
    hashed = passwords.stored(call, user.id if user else "")
    wrong = Unauthenticated("The email address or the password is wrong.")

    def enter(unit: Unit) -> Admission:
        if passwords.stored(unit, unit.actor.id) != hashed:  # it was changed while this one was checked
            raise wrong
        return admit(unit, "password")

    with attempt(call, "password", user, request.email):
        if not passwords.fits(request.password, hashed) or not user or not user.active:
            raise wrong
        return as_person(call, user).write(enter)


class SignInWithCode(Input, frozen=True):
    """Finish signing in, with a code from an authenticator app or a recovery code."""

    secret: Secret
    code: Code


@task(needs=Permission.SIGN_IN)
def sign_in_with_code(call: Call, request: SignInWithCode) -> Admission:
    holder = people.holder(call.sql, [Kind.CHALLENGE], credentials.digest(request.secret))
    if not holder:
        raise Unauthenticated("This sign-in has expired. Start again.")

    def enter(unit: Unit) -> Admission:
        use_link(unit, holder.credential)
        return admit(unit, cast(Method, holder.credential_name), request.code)

    with attempt(call, "code", holder, holder.email):
        return as_person(call, holder).write(enter)


class CreateSignInLink(Input, frozen=True):
    """Create the secret of a link that signs a person in once, within a day."""

    email: Email


@command(needs=Permission.OPERATE)
def create_sign_in_link(unit: Unit, request: CreateSignInLink) -> Issued:
    return issue(unit, Kind.LINK, active_user_with(unit.sql, unit.actor, request.email).id)


class SignInWithLink(Input, frozen=True):
    """Start a browser session with a one-time link."""

    secret: Secret


@task(needs=Permission.SIGN_IN)
def sign_in_with_link(call: Call, request: SignInWithLink) -> Admission:
    holder = link_holder(call, "link", request.secret, Kind.LINK)

    def enter(unit: Unit) -> Admission:
        use_link(unit, holder.credential)
        return admit(unit, "link")

    return as_person(call, holder).write(enter)


class SignOut(Input, frozen=True):
    """End the session, or revoke the token, that makes this call."""


@command(needs=Permission.ENROL, scope=Scope.EXECUTE)
def sign_out(unit: Unit, request: SignOut) -> Receipt:
    return revoke(unit, unit.actor.credential or "")


class SetPassword(Input, frozen=True):
    """Choose your password. Changing one needs the current one, and ends your other sessions."""

    password: Secret
    current_password: Secret = ""


@task(needs=Permission.OWN_ACCOUNT, opens_accounts=True)
def set_password(call: Call, request: SetPassword) -> Receipt:
    user = own_account(call.sql, call.actor)
    hashed = passwords.hash_new(request.password)
    if user.has_password:
        with attempt(call, "password", user, user.email):
            if not passwords.fits(request.current_password, passwords.stored(call, user.id)):
                raise Invalid("The current password is wrong.")
    return call.once(lambda unit: passwords.save(unit, user.id, hashed), Receipt).result()
