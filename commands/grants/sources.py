"""Granting a source, and naming its owner."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from commands.access.users import user_with
from commands.call import Call
from commands.contracts.saving import require_unchanged
from commands.grants.give import Grantee, give
from commands.grants.groups import Address
from commands.operation import Input, command, task
from commands.sources.onboard import SourceName, managed_source
from commands.unit import Unit
from domain.access.actor import ROLE_PERMISSIONS, Permission
from domain.errors import Refused
from domain.events import Receipt
from domain.grants.events import Terms
from domain.grants.terms import checked
from domain.sources import events
from domain.sources.events import OwnerNamed, SourceRef

Names = Annotated[list[Annotated[str, Meta(max_length=500)]], Meta(max_length=5000)]
Filters = Annotated[dict[str, Annotated[str, Meta(max_length=10_000)]], Meta(max_length=200)]


class GrantSource(Grantee, frozen=True):
    """Let a person or a group ask a source: all of it, or only some tables, columns and rows.

    A row filter is a SQL condition, in which `user.NAME` is one of the person's attributes. It also limits the
    tables that belong to the filtered one.
    """

    source: SourceName
    tables: Names | None = None
    hidden_columns: Annotated[Names, Meta(description="Each as table.column")] | None = None
    row_filters: Filters | None = None


@task(needs=Permission.MANAGE)
def grant_source(call: Call, request: GrantSource) -> Receipt:
    source = managed_source(call, request.source)
    contract = call.brain.library.whole(
        call.actor.tenant, SourceRef(source.id, source.name, source.approved or source.latest)
    )
    tables = None if request.tables is None else tuple(request.tables)
    written = Terms(tables, tuple(request.hidden_columns or ()), tuple((request.row_filters or {}).items()))
    terms = checked(written, contract)

    def record(unit: Unit) -> Receipt:
        require_unchanged(unit, source)
        return give(unit, request, "source", source.id, terms)

    return call.once(record, Receipt).result()


class SetSourceOwner(Input, frozen=True):
    """Name a source's owner, or with no address leave it to the admins.

    The owner edits and approves its contract, and so reads all of the source, whatever their grants say.
    """

    source: SourceName
    email: Address | None = None


@command(needs=Permission.MANAGE)
def set_source_owner(unit: Unit, request: SetSourceOwner) -> Receipt:
    source = managed_source(unit, request.source)
    user = user_with(unit.sql, unit.actor, request.email) if request.email else None
    if user and Permission.CHAT not in ROLE_PERMISSIONS[user.role]:
        raise Refused("An auditor changes nothing, and so cannot own a source.")
    owner = user.id if user else None
    return unit.append(events.STREAM, source.id, [OwnerNamed(owner)] * (owner != source.owner))
