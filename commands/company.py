"""The company's name, public address and calendar."""

from __future__ import annotations

import re
from datetime import date, datetime, time
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta

from commands.call import Call
from commands.operation import Input, command, query
from commands.unit import Unit
from domain import company, periods
from domain.access.actor import Permission
from domain.company import Calendar, Company, Month, Season, Weekday
from domain.errors import Invalid
from domain.events import Receipt
from projections.company import queries

_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?", re.ASCII | re.IGNORECASE)


def bounds_of(call: Call, day: date) -> tuple[datetime, datetime]:
    """When a day starts and ends in the company's time zone."""
    if not date(1970, 1, 1) <= day < date(9999, 1, 1):
        raise Invalid("{day} is not a day that can have events.", day=day)
    zone = queries.zone(call.sql, call.actor.tenant)
    return datetime.combine(day, time.min, zone), datetime.combine(day + periods.DAY, time.min, zone)


class GetCalendar(Input, frozen=True):
    """Show the company's time zone, fiscal year, first day of the week and seasons."""


@query(needs=Permission.OWN_ACCOUNT)
def get_calendar(call: Call, request: GetCalendar) -> Calendar:
    return queries.calendar(call.sql, call.actor.tenant)


class SetCalendar(Input, frozen=True, omit_defaults=True):
    """Change the company's calendar. What is left out stays as it is."""

    time_zone: str | None = None
    fiscal_year_start: Month | None = None
    week_start: Weekday | None = None
    seasons: tuple[Season, ...] | None = None


@command(needs=Permission.MANAGE)
def set_calendar(unit: Unit, request: SetCalendar) -> Receipt:
    current = msgspec.to_builtins(queries.calendar(unit.sql, unit.actor.tenant))
    calendar = msgspec.convert(current | msgspec.to_builtins(request), Calendar)
    try:
        ZoneInfo(calendar.time_zone)
    except (LookupError, ValueError, OSError):
        raise Invalid("{name} is not a time zone. Write one such as Europe/Rome.", name=calendar.time_zone) from None
    if len({season.first_month for season in calendar.seasons}) < len(calendar.seasons):
        raise Invalid("Two seasons cannot start in the same month.")
    return unit.append(company.STREAM, unit.actor.tenant, [company.CalendarSet(calendar)])


class GetCompany(Input, frozen=True):
    """Show the company's name, and the address at which people reach the app."""


@query(needs=Permission.OWN_ACCOUNT)
def get_company(call: Call, request: GetCompany) -> Company:
    return queries.company(call.sql, call.actor.tenant)


class SetCompany(Input, frozen=True):
    """Change the company's name, or the address that links in mail lead to. What is left out stays as it is."""

    name: Annotated[str, Meta(max_length=120)] | None = None
    public_address: Annotated[str, Meta(max_length=300)] | None = None


@command(needs=Permission.MANAGE, opens_accounts=True)
def set_company(unit: Unit, request: SetCompany) -> Receipt:
    current = queries.company(unit.sql, unit.actor.tenant)
    name = current.name if request.name is None else request.name.strip()
    address = current.public_address if request.public_address is None else request.public_address.strip().rstrip("/")
    if address and not _ADDRESS.fullmatch(address):
        raise Invalid("Write the public address with no path, such as https://brain.example.com.")
    return unit.append(company.STREAM, unit.actor.tenant, [company.CompanySet(Company(name, address))])
