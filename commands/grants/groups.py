"""Groups and organisations, and who is in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from adapters.postgres.database import Sql
from commands.access.users import user_with
from commands.call import Call
from commands.operation import Input, Page, Paged, command, page_of, query
from commands.unit import Unit, new_id
from domain.access.actor import Actor, Permission
from domain.errors import Conflict, Invalid, NotFound, Refused
from domain.events import Receipt
from domain.grants.events import GROUP, GroupCreated, GroupDeleted, GroupRenamed, MemberAdded, MemberRemoved
from projections.grants import queries as grants
from projections.people import queries as people

_LONGEST_NAME = 200
GroupName = Annotated[str, Meta(min_length=1, max_length=_LONGEST_NAME)]
Address = Annotated[str, Meta(min_length=1, max_length=254)]


class Holder(Struct, frozen=True):
    """A person or a group. Only a person has an `email`."""

    id: str
    name: str
    email: str | None = None
    organisation: bool = False


def all_holders(sql: Sql, tenant: str) -> dict[str, Holder]:
    found = [Holder(each.id, each.name, None, each.organisation) for each in grants.groups(sql, tenant)]
    found += [Holder(each.id, each.name or each.email, each.email) for each in people.everyone(sql, tenant)]
    return {each.id: each for each in found}


def group_called(sql: Sql, actor: Actor, name: str) -> grants.Group:
    if group := grants.group_named(sql, actor.tenant, name):
        return group
    raise NotFound("There is no group called {name}.", name=name)


def holder_named(sql: Sql, actor: Actor, email: str | None, group: str | None) -> Holder:
    if email and not group:
        user = user_with(sql, actor, email)
        return Holder(user.id, user.name or user.email, user.email)
    if group and not email:
        found = group_called(sql, actor, group)
        return Holder(found.id, found.name, None, found.organisation)
    raise Invalid("Name either a person or a group.")


def _free_name(unit: Unit, name: str, own: str | None = None) -> str:
    if not name.strip():
        raise Invalid("A group needs a name.")
    if (other := grants.group_named(unit.sql, unit.actor.tenant, name)) and other.id != own:
        raise Conflict("There is a group called {name} already.", name=other.name)
    return name.strip()


class CreateGroup(Input, frozen=True):
    """Create a group, or an organisation: a company or a branch, which stands inside no other group."""

    name: GroupName
    organisation: bool = False


@command(needs=Permission.MANAGE)
def create_group(unit: Unit, request: CreateGroup) -> Receipt:
    return unit.append(GROUP, new_id(), [GroupCreated(_free_name(unit, request.name), request.organisation)])


class RenameGroup(Input, frozen=True):
    """Rename a group."""

    group: GroupName
    name: GroupName


@command(needs=Permission.MANAGE)
def rename_group(unit: Unit, request: RenameGroup) -> Receipt:
    group = group_called(unit.sql, unit.actor, request.group)
    name = _free_name(unit, request.name, group.id)
    return unit.append(GROUP, group.id, [GroupRenamed(name)] * (name != group.name))


class DeleteGroup(Input, frozen=True):
    """Delete a group. Its members lose what it was granted."""

    group: GroupName


@command(needs=Permission.MANAGE)
def delete_group(unit: Unit, request: DeleteGroup) -> Receipt:
    return unit.append(GROUP, group_called(unit.sql, unit.actor, request.group).id, [GroupDeleted()])


class AddMember(Input, frozen=True):
    """Put a person (`email`) or another group (`subgroup`) in a group. They get all that it is granted."""

    group: GroupName
    email: Address | None = None
    subgroup: GroupName | None = None


@command(needs=Permission.MANAGE)
def add_member(unit: Unit, request: AddMember) -> Receipt:
    group = group_called(unit.sql, unit.actor, request.group)
    member = holder_named(unit.sql, unit.actor, request.email, request.subgroup)
    if member.organisation:
        raise Refused("An organisation cannot be put inside a group.")
    if member.id in grants.holders(unit.sql, group.id):
        raise Refused("{name} would end up inside itself.", name=member.name)
    known = grants.Membership(member.id, group.id, False) in grants.memberships_of(unit.sql, member.id)
    return unit.append(GROUP, group.id, [] if known else [MemberAdded(member.id)])


class RemoveMember(AddMember, frozen=True):
    """Take a person or a group out of a group. The identity provider may put a person back when they sign in."""


@command(needs=Permission.MANAGE)
def remove_member(unit: Unit, request: RemoveMember) -> Receipt:
    group = group_called(unit.sql, unit.actor, request.group)
    member = holder_named(unit.sql, unit.actor, request.email, request.subgroup)
    places = [each for each in grants.memberships_of(unit.sql, member.id) if each.group_id == group.id]
    return unit.append(GROUP, group.id, [MemberRemoved(member.id, each.mapped) for each in places])


def set_mapped_groups(unit: Unit, user_id: str, group_names: Iterable[str]) -> None:
    """Replace the memberships that the identity provider gave. Those that an admin gave stay.

    A name that no group has yet makes one, which gives nothing until it is granted something.
    """
    wanted = set()
    for name in filter(lambda name: 0 < len(name) <= _LONGEST_NAME, map(str.strip, group_names)):
        group = grants.group_named(unit.sql, unit.actor.tenant, name)
        wanted.add(group.id if group else unit.append(GROUP, new_id(), [GroupCreated(name)]).id)
    present = {each.group_id for each in grants.memberships_of(unit.sql, user_id) if each.mapped}
    for group_id in sorted(wanted ^ present):
        unit.append(GROUP, group_id, [(MemberAdded if group_id in wanted else MemberRemoved)(user_id, mapped=True)])


class ListGroups(Paged, frozen=True):
    """List the organisations and groups, each with its direct members."""


class Member(Struct, frozen=True):
    """A `mapped` member was put there by the identity provider."""

    holder: Holder
    mapped: bool


class GroupView(Struct, frozen=True):
    id: str
    name: str
    organisation: bool
    members: list[Member]


@query(needs=Permission.MANAGE)
def list_groups(call: Call, request: ListGroups) -> Page[GroupView]:
    holders, members = all_holders(call.sql, call.actor.tenant), defaultdict[str, list[Member]](list)
    for each in grants.memberships(call.sql, call.actor.tenant):
        members[each.group_id] += [Member(holders[each.member], each.mapped)] if each.member in holders else []
    for inside in members.values():
        inside.sort(key=lambda member: (bool(member.holder.email), member.holder.name.lower()))
    groups = [each for each in holders.values() if each.email is None]
    return page_of([GroupView(each.id, each.name, each.organisation, members[each.id]) for each in groups], request)
