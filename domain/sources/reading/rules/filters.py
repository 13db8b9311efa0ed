"""Rules that make filters and thresholds."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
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
from domain.sources.result import number_in

Items = Sequence[Item] | None
_SECONDS = {
    "millisecond": Decimal("0.001"),
    "second": Decimal(1),
    "minute": Decimal(60),
    "hour": Decimal(3600),
    "day": Decimal(86400),
}
_SIGNS: dict[str, Any] = {"more": ">", "less": "<", "atleast": ">=", "atmost": "<=", "ormore": ">=", "orless": "<="}


@rule(
    "(comparison) (number) | (number) (ormore|orless) | (number) (filter* (?:entity|quantity|unit|figure)) (ormore|orless)"
)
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


@rule("(number) share (of? quantity) | (quantity (?:glue|comparison)*) (number) share")
def percentage(
    reading: Reading, first: list[Number], after: list[Any], earlier: list[Any], last: list[Number]
) -> Items:
    """ "A 15% discount" is 0.15 where the column holds fractions."""
    column, number = after[-1] if after else earlier[0], (first or last)[0]
    highest = number_in(reading.contract.table(column.field.table).column(column.field.column).highest)
    if highest is None:
        raise Unreadable
    number = Number(number.value / 100) if highest <= 1 else number
    return [number, column] if after else [*earlier, number]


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


@rule("(not) glue* (text|date|quantity|key) (?!glue* bound) (?:in (entity))?")
def left_empty(reading: Reading, no: list[Cue], column: list[Attribute], within: list[Entity]) -> Items:
    """ "No fax", "not shipped". "No discount" holds for a zero too, and for an order only if it does for every line."""
    field, holder = column[0].field, owner(reading, no[0])
    if not holder or (within and within[0].field.table != field.table):
        return None
    some = _has_some(column[0])
    own = reading.routes.reaches_one(holder.table, field.table)
    return [Test(_negated(some if own else Has(Field(field.table), (some,))))]


@rule("(?:with|verb|included) (quantity) (?=$|stop|in|period|group)")
def with_some(reading: Reading, column: list[Attribute]) -> Items:
    """ "Lines with a discount". In "products with their price" every row has one, so it is asked for."""
    field = column[0].field
    described = reading.contract.table(field.table).column(field.column or "")
    optional = described.has_nulls or number_in(described.lowest) == 0
    return [Test(_has_some(column[0]))] if optional and reading.has("figure", "share") else None


def _has_some(column: Attribute) -> Filter:
    return (
        Match(column.field, ("0",), ">")
        if column.kind == "quantity"
        else Match(column.field, test="empty", negated=True)
    )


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
    reading.doubt += 0.2 * bool(equal) + (item.kind == "key" and bool(limit))
    if (
        isinstance(item, Amount)
        and isinstance(item.figure, Aggregate)
        and item.figure.function == "count"
        and not reading.has("entity", "by", "per", "text")
    ):
        return None  # "how many orders were over 500" tests each order
    kept = [each for each in between if isinstance(each, When)]
    if isinstance(item, Attribute):
        return [*kept, *_matches(item.field, Bound(tests))]
    return [*kept, *_limits(summed(reading, item), Bound(tests))]


@rule("(quantity) glue* (bound) (unit)")
def in_units(reading: Reading, what: list[Attribute], limit: list[Bound], unit: list[Unit]) -> Items:
    """ "Longer than 8 minutes". The column's name gives its unit. If it does not, the number must at least fit."""
    column = reading.contract.table(what[0].field.table).column(what[0].field.column or "")
    stored = [seconds for name, seconds in _SECONDS.items() if any(f" {name}" in f" {each}" for each in column.words)]
    scale = _SECONDS.get(unit[0].grain, 0) / stored[0] if stored else 1
    tests = tuple((sign, (number * scale).normalize()) for sign, number in limit[0].tests)
    low, high = number_in(column.lowest), number_in(column.highest)
    fits = low is not None and high is not None and all(low <= number <= high for _, number in tests)
    return [*what, Bound(tests)] if scale and (stored or fits) else None


@rule("(?:(bound)|(?<=with)(number)) (?:in|of)? (filter*) (entity|quantity|figure|text)")
def so_many(reading: Reading, limit: list[Bound], exactly: list[Number], tests: list[Item], what: list[Item]) -> Items:
    """ "At least 5 orders", "more than 1,000 units"."""
    item, found = what[0], limit[0] if limit else Bound((("=", exactly[0].value),))
    holder = owner(reading, (limit or exactly)[0])
    if [each.kind for each in before(reading, (limit or exactly)[0]) if each.kind not in ("is", "of")][-1:] == [
        "quantity"
    ]:
        return limit if isinstance(item, Amount) else None  # in "stock below 10 units" the units are the stock's
    if (
        isinstance(item, Attribute)
        and item.kind == "quantity"
        and (item.use is Use.LEVEL or (holder and reading.routes.reaches_one(holder.table, item.field.table)))
    ):
        return [*tests, *_matches(item.field, found)]
    countable = isinstance(item, Entity) or (isinstance(item, Attribute) and item.kind == "text")
    return [*_limits(count_of(item.field) if countable else summed(reading, item), found), *tests]  # type: ignore[attr-defined]


@rule("((?:entity|figure) (?:glue|amount|period|filter)*) (bound)")
def worth_so_much(reading: Reading, rows: list[Any], limit: list[Bound]) -> Items:
    """ "Orders over 10,000"."""
    counted = rows[0].figure if isinstance(rows[0], Amount) else count_of(rows[0].field)
    if not (isinstance(counted, Aggregate) and counted.function == "count"):
        return None
    reading.doubt += 0.4 * all(item.kind != "amount" for item in rows)
    return [
        *(item for item in rows if item.kind != "amount"),
        *_limits(default_measure(reading, counted.field.table), limit[0]),
    ]


def _matches(field: Field, limit: Bound) -> list[Item]:
    return [Test(Match(field, (format(number, "f"),), _SIGNS.get(sign, sign))) for sign, number in limit.tests]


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
    inherited = [
        each
        for each in before(reading, no[0])
        if isinstance(each, Test)
        and things
        and not tests
        and describes(reading, things[0].table, each.filter)
        and not describes(reading, holder.table, each.filter)
    ]
    tests = tests or [*inherited]
    filters = [_as_filter(item, date or _no_date()) for item in scope if isinstance(item, When)]
    return [Test(Has(replace(target, column=None), (*filters, *(test.filter for test in tests)), negated=True))]


@rule("(entity|figure) ((?:glue|filter)*) (verb) (?=(?:in|with)? (?:period|stop|$|by|per))")
def traded(reading: Reading, rows: list[Item], between: list[Item], verb: list[Cue]) -> Items:
    """ "Products that have sold" and "how many customers bought" need a sale, though they name none."""
    subject = thing(rows[0], reading.contract)
    counted = not isinstance(rows[0], Amount) or (
        isinstance(rows[0].figure, Aggregate) and rows[0].figure.function == "count"
    )
    if not (verb[0].trade and subject and counted and reading.contract.table(subject.table).label) or reading.has(
        "period", "threshold", "top", "most", "fewest", "bottom", "highest", "lowest"
    ):
        return None
    return [*rows, *between, *verb, Test(Has(main_fact(reading, subject.table)))]


@rule("(bound) times")
def so_many_times(reading: Reading, limit: list[Bound]) -> Items:
    """ "Ordered more than 3 times" counts the events last spoken of."""
    rows = owner(reading, limit[0])
    return _limits(count_of(rows), limit[0]) if rows and not reading.contract.table(rows.table).label else None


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
    percentage,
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
CLAUSES = (
    against_the_average,
    in_units,
    so_many_times,
    so_many,
    bounded,
    worth_so_much,
    left_empty,
    with_some,
    either,
    excluded,
    negation,
    traded,
)
