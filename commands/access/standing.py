"""A person's role, and whether they may come in at all."""

from __future__ import annotations

from commands.access.authenticate import revoke, revoke_all
from commands.access.users import Email, user_with
from commands.notifications import notify
from commands.operation import Input, command
from commands.unit import Unit
from domain.access import users
from domain.access.actor import Permission, Role
from domain.access.credentials import Kind
from domain.errors import Refused
from domain.events import Receipt
from domain.voice import translatable
from projections.people import queries as people


def _step_down(unit: Unit, user: people.User) -> None:
    """The links that an admin made for others end too, or one could be kept as a way back in."""
    if people.admin_ids(unit.sql, user.tenant) == [user.id]:
        raise Refused("{email} is the only admin. Make someone else an admin first.", email=user.email)
    for link in people.issued_for_others(unit.sql, user.id):
        revoke(unit, link)


class ChangeRole(Input, frozen=True):
    """Give a person another role. It counts from their next request."""

    email: Email
    role: Role


@command(needs=Permission.MANAGE, opens_accounts=True)
def change_role(unit: Unit, request: ChangeRole) -> Receipt:
    user = user_with(unit.sql, unit.actor, request.email)
    if user.role is request.role:
        return unit.append(users.STREAM, user.id, [])
    _step_down(unit, user)
    notify(unit, user.id, translatable("Your role is now {role}."), "/account", role=request.role)
    return unit.append(users.STREAM, user.id, [users.RoleChanged(request.role)])


class DeactivateUser(Input, frozen=True):
    """Shut a person out. Their sessions, tokens and links end at once, and their history stays."""

    email: Email


@command(needs=Permission.MANAGE)
def deactivate_user(unit: Unit, request: DeactivateUser) -> Receipt:
    user = user_with(unit.sql, unit.actor, request.email)
    _step_down(unit, user)
    revoke_all(unit, user.id, frozenset(Kind))
    return unit.append(users.STREAM, user.id, [users.UserDeactivated()] if user.active else [])


class ReactivateUser(Input, frozen=True):
    """Let a person sign in again. Their earlier sessions and tokens stay ended."""

    email: Email


@command(needs=Permission.MANAGE, opens_accounts=True)
def reactivate_user(unit: Unit, request: ReactivateUser) -> Receipt:
    user = user_with(unit.sql, unit.actor, request.email)
    return unit.append(users.STREAM, user.id, [] if user.active else [users.UserReactivated()])
