"""Votes and corrections."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from commands.chat.views import own_turn
from commands.operation import Id, Input, command
from commands.unit import Unit
from domain.access.actor import Permission, Scope
from domain.chat.events import TURN, Corrected, Voted, VoteReason
from domain.errors import Refused
from domain.events import Event, Receipt


class Vote(Input, frozen=True):
    """Vote on an answer, or take a vote back with null. `correction` says what would have been right."""

    turn_id: Id
    up: bool | None
    reason: VoteReason | None = None
    correction: Annotated[str, Meta(max_length=8000)] = ""


@command(needs=Permission.CHAT, scope=Scope.EXECUTE)
def vote(unit: Unit, request: Vote) -> Receipt:
    turn, correction = own_turn(unit, request.turn_id), request.correction.strip()
    if turn.state == "running":
        raise Refused("This turn has no answer yet.")
    events: list[Event] = [Voted(request.up, request.reason)] * (
        (turn.vote, turn.vote_reason) != (request.up, request.reason)
    )
    events += [Corrected(correction)] * (correction not in ("", turn.correction))
    return unit.append(TURN, turn.id, events)
