from __future__ import annotations

from collections.abc import Iterable

from adapters.postgres.database import Write
from domain.access.users import UserDeactivated
from domain.events import Envelope
from domain.schedules import ScheduleCancelled, ScheduleCreated
from projections.projection import Projection

SCHEDULES = Projection(
    "schedules",
    """
    CREATE TABLE schedules (
        id text PRIMARY KEY, tenant text NOT NULL, owner text NOT NULL, cron text NOT NULL, question text NOT NULL,
        created timestamptz NOT NULL
    )
    """,
)


@SCHEDULES.on(ScheduleCreated)
def created(event: ScheduleCreated, at: Envelope) -> Iterable[Write]:
    if event.question:  # it was not erased
        values = (at.subject, at.tenant, at.actor, event.cron, event.question, at.time)
        yield "INSERT INTO schedules VALUES (%s, %s, %s, %s, %s, %s)", values


@SCHEDULES.on(ScheduleCancelled)
def cancelled(event: ScheduleCancelled, at: Envelope) -> Iterable[Write]:
    yield "DELETE FROM schedules WHERE id = %s", (at.subject,)


@SCHEDULES.on(UserDeactivated)
def owner_left(event: UserDeactivated, at: Envelope) -> Iterable[Write]:
    yield "DELETE FROM schedules WHERE tenant = %s AND owner = %s", (at.tenant, at.subject)
