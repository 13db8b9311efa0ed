"""A tenant's own settings."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from domain.events import Event, Stream

Month = Annotated[int, Meta(ge=1, le=12)]
Weekday = Annotated[int, Meta(ge=0, le=6, description="0 is Monday")]


class Season(Struct, frozen=True):
    """A stretch of each year. It runs from the first of its month until the next season starts."""

    name: Annotated[str, Meta(min_length=1, max_length=60)]
    first_month: Month
    synonyms: tuple[str, ...] = ()


class Calendar(Struct, frozen=True):
    time_zone: str = "UTC"
    fiscal_year_start: Month = 1
    week_start: Weekday = 0
    seasons: tuple[Season, ...] = ()


class CalendarSet(Event, frozen=True, tag="company.calendar_set"):
    calendar: Calendar


STREAM: Stream[None] = Stream("company")
