"""Staff reading members' chats. They see only what their own grants cover, and can write nothing there."""

from __future__ import annotations

from datetime import datetime

from msgspec import Struct

from commands.access.users import user_with
from commands.call import Call
from commands.chat.history import ConversationView, conversation_view
from commands.chat.withholding import Reader
from commands.grants.groups import Address, Holder, all_holders
from commands.operation import Id, Input, Page, Paged, query, task
from domain.access.actor import Permission, Scope, Sensitivity
from domain.errors import Forbidden, NotFound
from domain.grants.events import READING, ChatRead
from projections.chat import queries as chat
from projections.people import queries as people


def _require_clearance(call: Call) -> None:
    if not call.actor.clearance.covers(Sensitivity.INTERNAL):
        raise Forbidden("This token is not cleared to read other people's chats.")


class ListMemberChats(Paged, frozen=True):
    """List the chats of people who are not staff, newest first: everyone's, or one person's."""

    email: Address | None = None


class MemberChat(Struct, frozen=True):
    id: str
    title: str
    owner: Holder
    updated: datetime


@query(needs=Permission.READ_CHATS)
def list_member_chats(call: Call, request: ListMemberChats) -> Page[MemberChat]:
    _require_clearance(call)
    tenant, before = call.actor.tenant, int(request.cursor) if request.cursor else None
    owner = user_with(call.sql, call.actor, request.email).id if request.email else None
    found, total = chat.open_to_staff(call.sql, tenant, owner, before, request.limit + 1)
    shown, holders = Reader(call).titled(found[: request.limit]), all_holders(call.sql, tenant)
    items = [MemberChat(each.id, each.title, holders[each.owner], each.updated) for each in shown]
    return Page(items, total, str(shown[-1].position) if len(found) > len(shown) else None)


class ReadMemberChat(Input, frozen=True):
    """Read the chat of someone who is not staff. That you did is recorded."""

    conversation_id: Id


class Reading(Struct, frozen=True):
    owner: Holder
    conversation: ConversationView


@task(needs=Permission.READ_CHATS, scope=Scope.EXECUTE)
def read_member_chat(call: Call, request: ReadMemberChat) -> Reading:
    _require_clearance(call)
    found = chat.conversation(call.sql, call.actor.tenant, request.conversation_id)
    owner = people.by_id(call.sql, call.actor.tenant, found.owner) if found else None
    if not found or not owner or not chat.is_open_to_staff(call.sql, found.id):
        raise NotFound("There is no such conversation.")
    view = conversation_view(call, found)
    event = ChatRead(owner.id, len(view.turns), sum(turn.withheld for turn in view.turns))
    call.write(lambda unit: unit.append(READING, found.id, [event]))
    return Reading(Holder(owner.id, owner.name or owner.email, owner.email), view)
