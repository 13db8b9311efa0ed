from __future__ import annotations

from collections.abc import Iterable

import msgspec

from adapters.postgres.database import Write
from domain.company import CalendarSet
from domain.events import Envelope
from projections.projection import Projection

COMPANY = Projection("company", "CREATE TABLE calendars (tenant text PRIMARY KEY, calendar jsonb NOT NULL)")


@COMPANY.on(CalendarSet)
def calendar_set(event: CalendarSet, at: Envelope) -> Iterable[Write]:
    statement = "INSERT INTO calendars VALUES (%s, %s) ON CONFLICT (tenant) DO UPDATE SET calendar = excluded.calendar"
    yield statement, (at.tenant, msgspec.json.encode(event.calendar).decode())
