"""Rules for time between two dates."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from domain.sources import formulas
from domain.sources.contract import Use
from domain.sources.plan import (
    Field,
)
from domain.sources.reading.items import (
    Attribute,
    Bound,
    Entity,
    Item,
    Unit,
)
from domain.sources.reading.patterns import Items, Reading, Unreadable, rule


@rule("(?:count? (unit)|elapsed) (?:elapsed|glue|between)* (date|entity) (?:and|to|in) (date)")
def time_between(reading: Reading, unit: list[Unit], start: list[Attribute | Entity], end: list[Attribute]) -> Items:
    """ "Days between the order date and the shipped date"."""
    return [_elapsed(reading, start[0], end[0], unit)]


@rule("(date) glue* (bound) (unit) (?:more|of|in) (date|entity)")
def time_after(reading: Reading, end: list[Attribute], limit: list[Bound], unit: list[Unit], start: list[Any]) -> Items:
    """ "Shipped more than 10 days after the order date"."""
    return [_elapsed(reading, start[0], end[0], unit), *limit]


@rule("(bound)? (?:count? (unit)|elapsed) verb* to (date) | (date) (?:in (bound)|(bound)) (unit) | (date) elapsed")
def time_taken(
    reading: Reading,
    limit: list[Bound],
    unit: list[Unit],
    end: list[Attribute],
    done: list[Attribute],
    within: list[Bound],
    bare: list[Bound],
    units: list[Unit],
    timed: list[Attribute],
) -> Items:
    """ "Days to ship", "shipped within 3 days" and "shipping time" count from the row's own date."""
    date = (end or done or timed)[0]
    return [_elapsed(reading, Entity(Field(date.field.table)), date, unit or units), *limit, *within, *bare]


def _elapsed(reading: Reading, start: Attribute | Entity, end: Attribute, unit: list[Unit]) -> Attribute:
    since = start.field if start.field.column else formulas.own_date(start.field.table, reading.contract)
    if not since or since == end.field:
        raise Unreadable
    return Attribute(replace(end.field, since=since, grain=unit[0].grain if unit else "day"), Use.LEVEL)


@rule("(filter*) (entity) elapsed (?:in (unit))? | elapsed (?:in (unit))? of (filter*) (entity)")
def how_long_it_lasted(
    reading: Reading,
    tests: list[Item],
    first: list[Entity],
    unit: list[Unit],
    units: list[Unit],
    more: list[Item],
    second: list[Entity],
) -> Items:
    """ "Session duration" runs between the row's two dates, if it has just two."""
    table = reading.contract.table((first or second)[0].field.table)
    dates = [each.name for each in table.columns if each.use is Use.DATE and each.name != table.date]
    if len(dates) != 1 or not table.date:
        return None
    return [
        *tests,
        *more,
        _elapsed(reading, (first or second)[0], Attribute(Field(table.name, dates[0]), Use.DATE), unit or units),
    ]
