"""Questions that are asked for a person at set times, with the rights that they have then."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

from adapters.postgres.replies import Idempotency
from commands.access.authenticate import actor_for
from commands.call import Call
from commands.chat.ask import Ask, Text, start
from commands.jobs import Job, job_list
from commands.notifications import notify_once
from commands.operation import Id, Input, Page, Paged, command, page_of, query
from commands.unit import Unit, new_id
from domain.access.actor import Permission
from domain.errors import Forbidden, Invalid, NotFound, Refused
from domain.events import Receipt
from domain.schedules import STREAM, Mark, ScheduleCancelled, ScheduleCreated, checked_cron, next_run
from domain.voice import translatable
from projections.company import queries as settings
from projections.people import queries as people
from projections.schedules import queries as schedules

_MOST = 20
_ASKED = translatable("A question that you scheduled was asked. Open it to read the answer.")


def _require_own(unit: Unit, schedule_id: str) -> None:
    if schedule_id not in [each.id for each in schedules.live(unit.sql, unit.actor.tenant, unit.actor.id)]:
        raise NotFound("You have no such schedule.")


class CreateSchedule(Input, frozen=True):
    """Have a question asked for you at set times. `cron` is read in the company's time zone."""

    question: Text
    cron: Annotated[str, Meta(max_length=120, examples=["0 8 * * MON"])]


@command(needs=Permission.CHAT)
def create_schedule(unit: Unit, request: CreateSchedule) -> Receipt:
    actor, question = unit.actor, request.question.strip()
    if actor.limited:
        raise Forbidden("A schedule runs with all of your rights, so a limited token cannot create one.")
    if not (owner := people.by_id(unit.sql, actor.tenant, actor.id)) or not owner.active:
        raise Refused("Only a person with an account can have a schedule.")
    if not question:
        raise Invalid("The question is empty.")
    if len(schedules.live(unit.sql, actor.tenant, actor.id)) >= _MOST:
        raise Refused("You have {count} schedules already. Cancel one first.", count=_MOST)
    return unit.append(STREAM, new_id(), [ScheduleCreated(checked_cron(request.cron, unit.now), question)])


class CancelSchedule(Input, frozen=True):
    """End one of your schedules."""

    schedule_id: Id


@command(needs=Permission.OWN_ACCOUNT)
def cancel_schedule(unit: Unit, request: CancelSchedule) -> Receipt:
    _require_own(unit, request.schedule_id)
    return unit.append(STREAM, request.schedule_id, [ScheduleCancelled()])


class ListSchedules(Paged, frozen=True):
    """List your schedules."""


class Schedule(Struct, frozen=True):
    """`next_run` is in the company's time zone."""

    id: str
    question: str
    cron: str
    next_run: datetime


@query(needs=Permission.OWN_ACCOUNT)
def list_schedules(call: Call, request: ListSchedules) -> Page[Schedule]:
    zone = settings.calendar(call.sql, call.actor.tenant).time_zone
    now = Mark(datetime.now(UTC), zone)
    found = [
        Schedule(each.id, each.question, each.cron, next_run(each.cron, now, zone).astimezone(ZoneInfo(zone)))
        for each in schedules.live(call.sql, call.actor.tenant, call.actor.id)
    ]
    return page_of(found, request)


@job_list
def _jobs(call: Call) -> list[Job]:
    live = schedules.live(call.sql, call.actor.tenant)
    return [Job(STREAM.name(each.id), each.cron, partial(_ask, each), each.created) for each in live]


def _ask(schedule: schedules.Schedule, call: Call, due: datetime) -> None:
    owner = people.by_id(call.sql, call.actor.tenant, schedule.owner)
    if not owner or not (actor := actor_for(owner, call.actor.channel)).may(Permission.CHAT):
        return
    run = f"{STREAM.name(schedule.id)}/{due.isoformat()}"
    theirs = replace(
        call,
        actor=actor,
        idempotency=Idempotency(f"{actor.tenant}/{run}", b""),
        precondition=partial(_require_own, schedule_id=schedule.id),
    )
    with suppress(NotFound):  # it ended after it was listed
        link = f"/chats/{start(theirs, Ask(schedule.question)).conversation_id}"
        call.write(lambda unit: notify_once(unit, owner.id, run, _ASKED, link))
