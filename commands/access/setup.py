"""A tenant's first account."""

from __future__ import annotations

from dataclasses import replace

from commands.access import passwords
from commands.access.authenticate import Issued, issue
from commands.access.passwords import Secret
from commands.access.sessions import Admission, admit, as_person, use_link
from commands.access.throttle import attempt
from commands.access.users import AddUser, Email, Name, add_user, user_with
from commands.call import Call
from commands.operation import Input, command, task
from commands.unit import Unit
from domain.access import credentials
from domain.access.actor import Permission, Role, stranger
from domain.access.credentials import Kind
from domain.voice import Locale
from projections.people import queries as people


class CreateSetupLink(Input, frozen=True):
    """Create the secret of a link that makes the first admin, within a day. Null if there is an account already."""


@command(needs=Permission.OPERATE)
def create_setup_link(unit: Unit, request: CreateSetupLink) -> Issued | None:
    return None if people.anyone(unit.sql, unit.actor.tenant) else issue(unit, Kind.SETUP, "")


class CheckSetupLink(Input, frozen=True):
    """Show which tenant a set-up link is for, without using it."""

    secret: Secret


@task(needs=Permission.SIGN_IN)
def check_setup_link(call: Call, request: CheckSetupLink) -> str:
    with attempt(call, "setup"):
        if link := people.setup_link(call.sql, credentials.digest(request.secret)):
            return link[0]
        raise credentials.spent_link()


class SetUp(Input, frozen=True):
    """Make the first admin with a set-up link, and sign them in."""

    secret: Secret
    email: Email
    password: Secret
    name: Name = ""
    locale: Locale = "en_US"


@task(needs=Permission.SIGN_IN)
def set_up(call: Call, request: SetUp) -> Admission:
    tenant = check_setup_link(call, CheckSetupLink(request.secret))
    hashed = passwords.hash_new(request.password)

    def add(unit: Unit) -> people.User:
        if not (link := people.setup_link(unit.sql, credentials.digest(request.secret))):
            raise credentials.spent_link()
        use_link(unit, link[1])
        passwords.save(
            unit, add_user(unit, AddUser(request.email, Role.ADMIN, request.name, request.locale)).id, hashed
        )
        return user_with(unit.sql, unit.actor, request.email)

    admin = replace(call, actor=stranger(tenant, call.actor.origin)).write(add)
    return as_person(call, admin).write(lambda unit: admit(unit, "setup"))
