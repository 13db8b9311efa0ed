"""Looking back at a day."""

from __future__ import annotations

from datetime import date

from msgspec import Struct

from commands.assistant.run import Played, play_back
from commands.call import Call
from commands.company import bounds_of
from commands.operation import Input, Page, Paged, page_of, query
from domain.access.actor import Permission
from domain.chat.events import VoteReason
from projections.chat import queries as chat


class ReplayDay(Input, frozen=True):
    """Play a day's turns back, with models and sources off. The day is in the company's time zone."""

    day: date


class Replay(Struct, frozen=True):
    turns: int
    identical: int
    erased: int
    diverged: list[Played]


@query(needs=Permission.REPLAY)
def replay_day(call: Call, request: ReplayDay) -> Replay:
    tenant = call.actor.tenant
    played = [
        play_back(call.brain, tenant, each)
        for each in chat.asked_between(call.sql, tenant, *bounds_of(call, request.day))
    ]
    outcomes = [each.outcome for each in played]
    diverged = [each for each in played if each.outcome == "diverged"]
    return Replay(len(played), outcomes.count("identical"), outcomes.count("erased"), diverged)


class ListVotes(Paged, frozen=True):
    """List the turns that were voted on or corrected on a day, whenever they were asked."""

    day: date


class Judged(Struct, frozen=True):
    turn_id: str
    up: bool | None
    reason: VoteReason | None
    corrected: bool


@query(needs=Permission.REPLAY)
def list_votes(call: Call, request: ListVotes) -> Page[Judged]:
    turns = chat.judged_between(call.sql, call.actor.tenant, *bounds_of(call, request.day))
    return page_of([Judged(each.id, each.vote, each.vote_reason, bool(each.correction)) for each in turns], request)
