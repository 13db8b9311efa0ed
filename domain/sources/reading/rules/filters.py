"""Rules that make filters and thresholds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from domain.sources import formulas
from domain.sources.compiler.block import tested_fields
from domain.sources.contract import Use
from domain.sources.plan import (
    Aggregate,
    Compare,
    During,
    Either,
    Field,
    Figure,
    Filter,
    Has,
    Match,
    Overall,
    Threshold,
)
from domain.sources.reading.context import (
    before,
    count_of,
    default_measure,
    describes,
    event_date,
    main_fact,
    owner,
    summed,
    thing,
)
from domain.sources.reading.items import (
    Amount,
    Attribute,
    Bound,
    Cue,
    Entity,
    Item,
    Limit,
    Number,
    Quoted,
    Test,
    Unit,
    Value,
    When,
)
from domain.sources.reading.patterns import Reading, Unreadable, rule

Items = Sequence[Item] | None
_SIGNS: dict[str, Any] = {"more": ">", "less": "<", "atleast": ">=", "atmost": "<=", "ormore": ">=", "orless": "<="}


@rule("(comparison) (number) | (number) (ormore|orless) | (number) (entity|quantity|unit) (ormore|orless)")
def bound(
    reading: Reading,
    sign: list[Cue],
    number: list[Number],
    first: list[Number],
    then: list[Cue],
    size: list[Number],
    what: list[Item],
    last: list[Cue],
) -> Items:
    """ "Over 100", "4 or more", "ten orders or more"."""
    return [Bound(((_SIGNS[(sign or then or last)[0].name], (number or first or size)[0].value),)), *what]


@rule("between (number) and (number)")
def bounds(reading: Reading, low: list[Number], high: list[Number]) -> Items:
    """ "Between 10 and 20"."""
    return [Bound(((">=", low[0].value), ("<=", high[0].value)))]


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


@rule("(text|key|entity|name) (?:glue)* (contains|starts|ends) (quoted)")
def spelt(reading: Reading, what: list[Item], how: list[Any], text: list[Quoted]) -> Items:
    """ "Whose name starts with J"."""
    item = what[0]
    field = item.field if isinstance(item, Attribute | Entity) else owner(reading, item)
    if not field:
        raise Unreadable
    first = isinstance(item, Entity) and not any(isinstance(each, Entity) for each in before(reading, item))
    return [*what * first, Test(Match(field, (text[0].text,), how[0].name))]


@rule("(test) or (contains|starts|ends) (quoted)")
def spelt_otherwise(reading: Reading, first: list[Test], how: list[Any], text: list[Quoted]) -> Items:
    """ "Starts with J or ends with z"."""
    one = first[0].filter
    return [Test(Either((one, Match(one.field, (text[0].text,), how[0].name))))] if isinstance(one, Match) else None


@rule("including (?:test entity?|(?=stop|$)) | test entity? included | test or not | date included")
def whether_or_not(reading: Reading) -> Items:
    """ "Discontinued ones too" and "shipped or not" lift a restriction that was never there."""
    return []


@rule("(quantity|date) glue* (comparison) (?:own|them)? (quantity|date)")
def columns_compared(reading: Reading, first: list[Attribute], sign: list[Cue], second: list[Attribute]) -> Items:
    """ "Stock below the reorder level"."""
    if first[0].kind != second[0].kind or first[0].field == second[0].field:
        return None
    return [Test(Compare(first[0].field, _SIGNS[sign[0].name], second[0].field))]


@rule("(not|except) glue* (text|date|quantity|key) (?!glue* bound)")
def left_empty(reading: Reading, no: list[Cue], column: list[Attribute]) -> Items:
    """ "No fax", "not shipped"."""
    field = column[0].field
    holder = owner(reading, no[0])
    if no[0].name == "except" or not holder or not reading.routes.reaches_one(holder.table, field.table):
        return None
    return [Test(Match(field, test="empty"))]


@rule("(quantity|figure)? glue* (comparison) (?:(figure)|average (quantity)?)")
def against_the_average(
    reading: Reading, first: list[Item], sign: list[Cue], second: list[Amount], column: list[Attribute]
) -> Items:
    """ "Priced above average", "more than the average price"."""
    average = second[0].figure if second else None
    if not second and first and isinstance(first[0], Attribute):
        average = Aggregate("avg", first[0].field)
    if not (isinstance(average, Aggregate) and average.function == "avg") or (first and first[0].kind == "figure"):
        return None
    return [Limit(Threshold(Aggregate("max", average.field), _SIGNS[sign[0].name], Overall(average)))]


@rule("(quantity|figure|key) ((?:glue|period)*) (bound) | (quantity|key) (?:is|of)* (number) (?!entity)")
def bounded(
    reading: Reading, what: list[Item], between: list[Item], limit: list[Bound], column: list[Item], equal: list[Number]
) -> Items:
    """ "Price over 50" tests rows, and "revenue over 50" tests totals."""
    item, tests = (what or column)[0], limit[0].tests if limit else (("=", equal[0].value),)
    reading.doubt += 0.2 * bool(equal)
    kept = [each for each in between if isinstance(each, When)]
    if isinstance(item, Attribute):
        return [*kept, *_matches(item.field, Bound(tests))]
    return [*kept, *_limits(summed(reading, item), Bound(tests))]


@rule("(?:(bound)|(?<=with)(number)) (filter*) (entity|quantity|figure|text)")
def so_many(reading: Reading, limit: list[Bound], exactly: list[Number], tests: list[Item], what: list[Item]) -> Items:
    """ "At least 5 orders", "more than 1,000 units"."""
    item, found = what[0], limit[0] if limit else Bound((("=", exactly[0].value),))
    holder = owner(reading, (limit or exactly)[0])
    if (
        isinstance(item, Attribute)
        and item.kind == "quantity"
        and holder
        and reading.routes.reaches_one(holder.table, item.field.table)
    ):
        return [*tests, *_matches(item.field, found)]
    countable = isinstance(item, Entity) or (isinstance(item, Attribute) and item.kind == "text")
    return [*_limits(count_of(item.field) if countable else summed(reading, item), found), *tests]  # type: ignore[attr-defined]


@rule("(entity (?:glue|amount|period|filter)*) (bound)")
def worth_so_much(reading: Reading, rows: list[Any], limit: list[Bound]) -> Items:
    """ "Orders over 10,000"."""
    reading.doubt += 0.4
    return [*rows, *_limits(default_measure(reading, rows[0].field.table), limit[0])]


def _matches(field: Field, limit: Bound) -> list[Item]:
    return [Test(Match(field, (str(number),), _SIGNS.get(sign, sign))) for sign, number in limit.tests]


def _limits(figure: Figure, limit: Bound) -> list[Item]:
    return [Limit(Threshold(figure, _SIGNS.get(sign, sign), str(number))) for sign, number in limit.tests]


@rule("(filter) or glue* (filter)")
def either(reading: Reading, first: list[Test], second: list[Test]) -> Items:
    """ "In Rome or rated above 4"."""
    return [Test(Either((first[0].filter, second[0].filter)))]


@rule("except (?:glue|them)* (entity? glue*) (filter|period)")
def excluded(reading: Reading, rows: list[Item], what: list[Test | When]) -> Items:
    """ "Excluding customers in France"."""
    return [Cue("of"), *rows, Test(_negated(_as_filter(what[0], None)))]


@rule("(not) ((?:glue|by|not|filter|entity|period)*)")
def negation(reading: Reading, no: list[Cue], scope: list[Item]) -> Items:
    """ "Not in France" turns one test round. "Never ordered tea in 2024" says that no such related row exists."""
    holder = owner(reading, no[0])
    tests = [item for item in scope if isinstance(item, Test | Value)]
    things = [item.field for item in scope if isinstance(item, Entity)]
    if not holder:
        return [Test(_negated(tests[0].filter))] if len(tests) == 1 and not things else None
    if tests and set(things) <= {holder} and describes(reading, holder.table, tests[0].filter):
        return [Test(_negated(item.filter)) if item is tests[0] else item for item in scope if item.kind != "not"]
    # In "ordered in 2023 but not in 2024", the holder is the first thing named, and what it lacks is the last.
    named = [rows for item in before(reading, no[0]) if (rows := thing(item, reading.contract))]
    if len(named) > 1 and any(item.kind in ("but", "and") for item in before(reading, no[0])[-2:]):
        holder, things = named[0], things or ([] if tests else named[-1:])
    fields = [*things, *(field for test in tests for field in tested_fields(test.filter, reading.contract))]
    if not scope or not (fields or any(item.kind in ("verb", "period") for item in scope)):
        return None
    ends = fields or [main_fact(reading, holder.table)]
    target = max(ends, key=lambda field: len(reading.routes.route(holder.table, field.table, field.via)))
    if not reading.routes.route(holder.table, target.table, target.via):
        raise Unreadable
    date = event_date(reading, holder.table, [target])
    filters = [_as_filter(item, date or _no_date()) for item in scope if isinstance(item, When)]
    return [Test(Has(replace(target, column=None), (*filters, *(test.filter for test in tests)), negated=True))]


def _no_date() -> Field:
    raise Unreadable


def _as_filter(item: Test | When, date: Field | None) -> Filter:
    if not isinstance(item, When):
        return item.filter
    if item.period is None:
        raise Unreadable
    return During(item.period, item.field or date or Field())


def _negated(test: Filter) -> Filter:
    return replace(test, negated=not test.negated)


PHRASES = (
    bound,
    bounds,
    time_between,
    time_after,
    time_taken,
    spelt,
    spelt_otherwise,
    whether_or_not,
    columns_compared,
)
CLAUSES = (against_the_average, bounded, so_many, worth_so_much, left_empty, either, excluded, negation)
