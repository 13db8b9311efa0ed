"""Invitations and password resets: one-time links with which a person chooses their password."""

from __future__ import annotations

from contextlib import nullcontext

from msgspec import Struct

from commands.access import passwords, throttle
from commands.access.authenticate import issue, revoke_all
from commands.access.passwords import Secret
from commands.access.sessions import Admission, Code, admit, as_person, link_holder, use_link
from commands.access.users import AddUser, Email, active_user_with, add_user, name_of, user_with
from commands.brain import voice_of
from commands.call import Call
from commands.mail import public_address, send_mail
from commands.notifications import notify
from commands.operation import Input, task
from commands.unit import Unit
from domain.access.actor import Permission
from domain.access.credentials import Kind
from domain.access.sign_ins import Method
from domain.voice import translatable
from projections.company import queries as settings
from projections.people import queries as people

_KINDS = frozenset({Kind.INVITATION, Kind.RESET})
_MAILS = {
    Kind.INVITATION: (
        translatable("You are invited to Company Brain"),
        translatable("Choose your password with this link. It works once, within 7 days."),
    ),
    Kind.RESET: (
        translatable("Reset your Company Brain password"),
        translatable("Choose a new password with this link. It works once, within 2 hours."),
    ),
}


class _Link(Struct, frozen=True):
    user: people.User
    kind: Kind
    secret: str


class Delivery(Struct, frozen=True):
    """`link` is null if it was mailed, so that only its owner has it. Without a public address it is only a path."""

    user_id: str
    link: str | None


def can_mail(call: Call) -> bool:
    return bool(public_address(call.sql, call.actor.tenant) and settings.mail_server(call.sql, call.actor.tenant))


def _issue(unit: Unit, user: people.User, kind: Kind) -> _Link:
    return _Link(user, kind, issue(unit, kind, user.id).secret)


def _deliver(call: Call, link: _Link) -> Delivery:
    address = public_address(call.sql, link.user.tenant)
    url = f"{address or ''}/password/{link.secret}"
    subject, text = map(voice_of(link.user.locale).say, _MAILS[link.kind])
    mailed = address and send_mail(call, link.user.email, subject, f"{text}\n\n{url}\n")
    return Delivery(link.user.id, None if mailed else url)


class InviteUser(AddUser, frozen=True):
    """Add a person, and mail them a link to choose their password. Without mail, you get the link to pass on."""


@task(needs=Permission.MANAGE, opens_accounts=True)
def invite_user(call: Call, request: InviteUser) -> Delivery:
    def invite(unit: Unit) -> _Link:
        add_user(unit, request)
        return _issue(unit, user_with(unit.sql, unit.actor, request.email), Kind.INVITATION)

    return _deliver(call, call.once(invite, _Link).result())


class CreatePasswordLink(Input, frozen=True):
    """Invite a person again, or reset their password. They are told who did it, and earlier such links end."""

    email: Email


@task(needs=Permission.MANAGE, opens_accounts=True)
def create_password_link(call: Call, request: CreatePasswordLink) -> Delivery:
    def create(unit: Unit) -> _Link:
        user = active_user_with(unit.sql, unit.actor, request.email)
        revoke_all(unit, user.id, _KINDS)
        told = translatable("{name} made a link that sets your password. If you did not ask for it, report it.")
        notify(unit, user.id, told, "/account", name=name_of(unit.actor))
        return _issue(unit, user, Kind.RESET if user.has_password or user.last_sign_in else Kind.INVITATION)

    return _deliver(call, call.once(create, _Link).result())


class RequestPasswordReset(Input, frozen=True):
    """Mail a reset link to this address, if it is someone's. The reply does not say whether it is."""

    email: Email


@task(needs=Permission.SIGN_IN)
def request_password_reset(call: Call, request: RequestPasswordReset) -> None:
    if not can_mail(call) or not throttle.may_mail(call, request.email):
        return
    user = people.by_email(call.sql, call.actor.tenant, request.email)
    # Someone who only ever came in through the provider must not get round it with their mailbox.
    if user and user.active and (user.has_password or not people.issuer_of(call.sql, user.id)):
        _deliver(call, call.write(lambda unit: _issue(unit, user, Kind.RESET)))


class CheckPasswordLink(Input, frozen=True):
    """Show whose invitation or reset a link is, without using it."""

    secret: Secret


class PasswordLink(Struct, frozen=True):
    tenant: str
    email: str
    invitation: bool
    needs_code: bool


@task(needs=Permission.SIGN_IN)
def check_password_link(call: Call, request: CheckPasswordLink) -> PasswordLink:
    holder = link_holder(call, "reset", request.secret, *_KINDS)
    return PasswordLink(holder.tenant, holder.email, holder.kind is Kind.INVITATION, holder.has_totp)


class ChoosePassword(Input, frozen=True):
    """Choose a password with an invitation or a reset link, and sign in. A second factor needs its `code`."""

    secret: Secret
    password: Secret
    code: Code = ""


@task(needs=Permission.SIGN_IN)
def choose_password(call: Call, request: ChoosePassword) -> Admission:
    holder = link_holder(call, "reset", request.secret, *_KINDS)
    hashed = passwords.hash_new(request.password)
    method: Method = "invitation" if holder.kind is Kind.INVITATION else "reset"

    def choose(unit: Unit) -> Admission:
        use_link(unit, holder.credential)
        passwords.save(unit, holder.id, hashed)
        if method == "reset":
            notify(unit, holder.id, translatable("Your password was reset with a link."), "/account")
        return admit(unit, method, request.code)

    with throttle.attempt(call, "code", holder, holder.email) if holder.has_totp else nullcontext():
        admission = as_person(call, holder).write(choose)
    throttle.unlock(call, holder)
    return admission
