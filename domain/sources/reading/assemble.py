"""From a question's parts to a plan. Whatever no step can use makes the reading fail."""

from __future__ import annotations

from itertools import pairwise

from msgspec.structs import replace

from domain.sources import formulas
from domain.sources.compiler.block import tested_fields
from domain.sources.contract import Use
from domain.sources.defaults import leaves
from domain.sources.plan import Aggregate, Among, During, Field, Figure, Filter, Has, Match, Meets, Named, Order, Plan
from domain.sources.reading import comparisons
from domain.sources.reading.context import count_of, default_measure, describes, event_date, main_fact
from domain.sources.reading.draft import Draft, gather
from domain.sources.reading.items import Cue, Entity, Rank, Test
from domain.sources.reading.patterns import Reading, Unreadable

_USUAL_TOP = 10


def assemble(reading: Reading) -> Plan:
    if [item.kind for item in reading.items[:1]] == ["only"]:
        raise Unreadable  # it narrows an answer that there has not been
    comparisons.quotient(reading)
    draft = gather(reading, reading.items)
    reading.doubt += _loose_ends(reading)
    for step in _STEPS:
        step(reading, draft)
    plan = _plan(reading, draft)
    kinds = [item.kind for item in reading.items if item.kind not in ("stop", "comma")]
    # Some cues only say again what the plan has: "with their amounts", "the name of".
    repeated = {
        "versus": bool(draft.groups),
        "total": bool(plan.figures),
        "much": bool(plan.figures),
        "amount": bool(plan.figures) or any(_falls(reading, each) for each in plan.by),
        "name": bool(plan.by),
        "empties": bool(plan.by),
        "again": "again" not in kinds[2:-1],
    }
    if not all(repeated.get(cue) for cue in draft.cues) or _says_nothing_new(plan):
        raise Unreadable
    return plan


def _loose_ends(reading: Reading) -> float:
    """A "by" that breaks nothing down, and a word for some rows that stands apart from them, hint at a misreading."""
    kinds = ["stop", *(item.kind for item in reading.items), "stop"]
    doubt = 0.0
    for earlier, item, later in zip(kinds, reading.items, kinds[2:], strict=False):
        doubt += 0.8 * (item.kind == "by" and earlier not in ("verb", "date", "test") and later != "value")
        if isinstance(item, Test) and isinstance(item.filter, Meets):
            named = reading.contract.table(reading.contract.condition(item.filter.condition).table).label
            doubt += 0.5 * (
                bool(named)
                and later not in ("entity", "figure", "test", "value")
                and earlier not in ("is", "entity", "figure")
            )
    return doubt


def _says_nothing_new(plan: Plan) -> bool:
    """A list of only the row that the question named means that some word was misread."""
    named = [each.field for each in plan.filters if isinstance(each, Match) and each.test == "=" and not each.negated]
    return not plan.figures and len(plan.by) == 1 and plan.by[0] in named


def _one_ranking(reading: Reading, draft: Draft) -> None:
    """ "Top 3" and "with the most orders" are two halves of one ranking. "The highest price" alone is a figure."""
    if not draft.shown and all(rank.extreme and not rank.count and isinstance(rank.key, Field) for rank in draft.ranks):
        keys = [(rank.descending, rank.key) for rank in draft.ranks if isinstance(rank.key, Field)]
        draft.figures += [Aggregate("max" if descending else "min", replace(key, via=())) for descending, key in keys]
        draft.ranks = []
    keyed = list(dict.fromkeys(replace(rank, count=None) for rank in draft.ranks if rank.key))
    counts = {rank.count for rank in draft.ranks} - {None}
    if len(keyed) > 1 or len(counts) > 1:
        raise Unreadable
    draft.ranks = [replace((keyed or draft.ranks)[0], count=next(iter(counts), None))] if draft.ranks else []


def _ranked_part(reading: Reading, draft: Draft) -> None:
    """In "the share of the top 10 customers", the ranking only picks the part."""
    if draft.ranks and draft.cues & {"share", "fraction"} and len(draft.shown) == 1 and draft.ranks[0].count:
        inner = Draft(
            draft.figures[:], [], draft.shown, [], draft.filters[:], draft.periods[:], [], draft.ranks, draft.sorts
        )
        _dated(reading, inner)
        draft.filters.append(Among(draft.shown[0], _plan(reading, inner)))
        draft.figures = draft.figures or inner.figures
        draft.shown, draft.ranks, draft.sorts = [], [], []


def _counted_rows(reading: Reading, draft: Draft) -> None:
    """ "Orders by country" and "monthly orders" count the orders."""
    if "count" in draft.cues and not draft.figures and draft.shown and not draft.shown[0].column and not draft.ranks:
        draft.figures, draft.cues = [count_of(draft.shown.pop(0))], draft.cues - {"count"}
    asks_worth = "amount" in draft.cues or any(isinstance(item, Cue) and item.trade for item in reading.items)
    if (
        asks_worth
        and not (draft.figures or draft.ranks or draft.shown or draft.mentioned)
        and (draft.filters or draft.periods)
    ):
        draft.figures = [default_measure(reading, "")]  # "what did tea bring in"
    if not draft.groups or draft.figures or draft.ranks or draft.thresholds:
        return
    rows = [each for each in (*draft.shown, *draft.mentioned) if each.table and not each.column]
    grouped = [group.field for group in draft.groups]
    if len(draft.shown) <= 1 and rows and rows[0] not in grouped and draft.shown in ([], rows[:1]):
        table = rows[0].table
        listed = draft.groups[0].each and any(
            each.table and reading.routes.reaches_one(each.table, table) and not each.column for each in grouped
        )
        if not listed:
            draft.figures, draft.shown = [count_of(rows[0])], []


def _threshold_picks_rows(reading: Reading, draft: Draft) -> None:
    """In "how many customers have more than 5 orders", the threshold picks the customers to count."""
    if not draft.thresholds or draft.shown or all(each.figure in draft.figures for each in draft.thresholds):
        return
    if draft.groups and not draft.figures:
        return
    counts = [each.field for each in draft.figures if isinstance(each, Aggregate) and each.function == "count"]
    described = [
        first.field
        for first, second in pairwise(reading.items)
        if isinstance(first, Entity) and second.kind in ("with", "that")
    ]
    rows = next(iter([*(each for each in described if each in draft.mentioned), *counts, *draft.mentioned]), None)
    if rows is None or len(draft.periods) > 1:
        raise Unreadable
    inner = Draft(
        [],
        [],
        [rows],
        [each for each in draft.mentioned if each != rows],
        draft.filters[:],
        draft.periods[:],
        draft.thresholds,
    )
    _dated(reading, inner)
    if rows in counts:
        draft.periods, draft.filters = [], [each for each in draft.filters if describes(reading, rows.table, each)]
    draft.filters.append(Among(rows, _plan(reading, inner)))
    draft.thresholds, draft.mentioned = [], []


def _dated(reading: Reading, draft: Draft) -> None:
    """A period applies to the date named with it, or else to the events that the question is about."""
    happened = [each for each in draft.filters if isinstance(each, Match) and each.test == "empty" and each.negated]
    if len({when.field for when in draft.periods}) < len(draft.periods):
        raise Unreadable
    for when in draft.periods:
        if not when.field and happened:
            draft.filters.remove(happened[0])
        field = when.field or (happened[0].field if happened else _implied_date(reading, draft))
        draft.filters.append(comparisons.during(replace(when, field=field)))
    draft.periods = []
    if any(not each.table for each in draft.by):
        named = [each.field for each in draft.filters if isinstance(each, During) and each.field.table]
        date = next(iter([*named, *(each.field for each in happened)]), None) or _implied_date(reading, draft)
        draft.groups = [replace(each, field=_on(date, each.field)) for each in draft.groups]
        draft.shown = [_on(date, each) for each in draft.shown]


def _on(date: Field, field: Field) -> Field:
    return field if field.table else replace(date, grain=field.grain)


def _implied_date(reading: Reading, draft: Draft) -> Field:
    """With no table, the field stands for each figure's own date."""
    contract, figures = reading.contract, _all_figures(draft)
    if not figures and draft.ranks and not any(each.key for each in draft.orderings):
        return Field()
    bases = [grain for figure in figures for grain in formulas.grains(figure, contract)] or [_subject(reading, draft)]
    events = [base for base in bases if not contract.table(base).label and formulas.own_date(base, contract)]
    stated = any(isinstance(each, Named) and contract.measure(each.measure).date for each in figures)
    if stated or len(events) == len(bases):
        return Field()
    # A stock or a price is as it is now. No period can be put on it.
    states = [
        leaf
        for each in figures
        for leaf in leaves(each)
        if not (isinstance(leaf, Aggregate) and leaf.function == "count")
    ]
    if any(
        not formulas.date_of(each, contract) and isinstance(each, Aggregate) and each.function == "sum"
        for each in states
    ):
        raise Unreadable
    others = [
        *draft.mentioned,
        *(field for each in draft.filters if not each.negated for field in tested_fields(each, contract)),
    ]
    if events:
        return formulas.own_date(events[0], contract) or Field()
    if date := event_date(reading, bases[0], [each for each in others if each.table]):
        return date
    if own := formulas.own_date(bases[0], contract):
        year = contract.table(own.table).column(own.column or "").use is Use.YEAR
        if year or not reading.has("verb"):
            reading.doubt += 0.4 * (not year)
            return own
    if reading.has("verb") and (date := event_date(reading, bases[0], [main_fact(reading, bases[0])])):
        return date
    raise Unreadable


def _all_figures(draft: Draft) -> list[Figure]:
    keys = [each.key for each in draft.orderings if each.key and not isinstance(each.key, Field)]
    return list(dict.fromkeys([*draft.figures, *(each.figure for each in draft.thresholds), *keys]))


def _subject(reading: Reading, draft: Draft) -> str:
    roles = {join.name: join.child for join in reading.contract.joins}
    tables = [roles.get(next(iter(each.via), ""), each.table) for each in draft.by if each.table]
    if not tables:
        raise Unreadable
    return reading.routes.finest(tables) or tables[0]


def _rows_of_details(reading: Reading, draft: Draft) -> None:
    """A price or a phone number is shown beside whose it is. A list of countries needs no such thing."""
    details = [each for each in draft.shown if (each.column and not each.grain) or each.since]
    loose = [each for each in details if not any(reading.routes.reaches_one(rows, each.table) for rows in draft.rows)]
    uses = {reading.contract.table(each.table).column(each.column or "").use for each in loose}
    keys = [rank.key for rank in draft.ranks if isinstance(rank.key, Field)]
    if not loose or (
        uses <= {Use.NAME, Use.KEY, Use.YEAR, Use.FLAG} and not (reading.has("name") and not _all_figures(draft))
    ):
        return
    if (
        (_all_figures(draft) and Use.DETAIL in uses and not draft.rows)
        or (draft.figures and uses & {Use.LEVEL, Use.AMOUNT})
        or (draft.groups and Use.LEVEL in uses and not keys)
    ):
        raise Unreadable
    if not _all_figures(draft):
        owners = [each for each in draft.mentioned if reading.routes.reaches_one(each.table, loose[0].table)]
        draft.shown.insert(0, next(iter(owners), Field(loose[0].table, via=loose[0].via)))


def _plan(reading: Reading, draft: Draft) -> Plan:
    rank = next(iter(draft.ranks), None)
    order = _order(reading, draft, rank)
    figures, by = _all_figures(draft), draft.by
    columns: list[Field | Figure] = [*by, *figures]
    if not columns or ((rank or draft.thresholds) and not by):
        raise Unreadable
    subject = None if figures else _subject(reading, draft)
    filters = _filters(
        reading,
        draft,
        [subject] if subject else [g for each in figures for g in formulas.grains(each, reading.contract)],
    )
    within = (
        len(draft.groups) if rank and draft.shown and draft.shown[0] not in [each.field for each in draft.groups] else 0
    )
    return Plan(
        figures=tuple(figures),
        by=tuple(by),
        filters=tuple(filters),
        having=tuple(draft.thresholds),
        order=tuple(Order(columns.index(key), descending) for key, descending in order),
        limit=_limit(draft, rank),
        within=within,
        subject=subject,
        with_empty=_keeps_empty(draft),
    )


def _order(reading: Reading, draft: Draft, rank: Rank | None) -> list[tuple[Field | Figure, bool]]:
    """What to sort by. Each key becomes a column of the draft if it is not one already."""
    said = [(each.key, each.descending) for each in draft.sorts]
    turned = next((descending for key, descending in said if key is None and descending is not None), None)
    keys = [(key, turned if descending is None else descending) for key, descending in said if key]
    if rank:
        key = rank.key or next((key for key, _ in keys), None) or next(iter(draft.figures), None)
        key = key or default_measure(reading, draft.by[-1].table if draft.by else "")
        keys = [(key, rank.descending), *(each for each in keys if each[0] != key)]
    elif not keys and draft.by:
        chronological = any(each.grain and not each.since for each in draft.by)
        numbers = [each for each in draft.shown[1:] if each.column] if said else []
        keys = [(key, turned) for key in ([] if chronological else [*_all_figures(draft), *numbers][:1])]
    order = [(_column_for(reading, draft, key, descending is not False), descending) for key, descending in keys]
    draft.ranks, draft.sorts = (
        [replace(each, key=None) for each in draft.ranks],
        [replace(each, key=None) for each in draft.sorts],
    )
    return [(key, _falls(reading, key) if descending is None else descending) for key, descending in order]


def _falls(reading: Reading, key: Field | Figure) -> bool:
    """Numbers are listed from the largest, and names and dates from the first."""
    if not isinstance(key, Field):
        return True
    return bool(key.table and key.column) and reading.contract.table(key.table).column(key.column or "").use in (
        Use.AMOUNT,
        Use.LEVEL,
    )


def _column_for(reading: Reading, draft: Draft, key: Field | Figure, descending: bool) -> Field | Figure:
    if isinstance(key, Field):
        same = [
            each
            for each in draft.by
            if (each.column, each.grain) == (key.column, key.grain) and key.table in ("", each.table)
        ]
        if same:
            return same[0]
        if not key.table:
            raise Unreadable
        if any(reading.routes.reaches_one(rows, key.table) for rows in draft.rows):
            draft.shown.append(key)
            return key
        use = reading.contract.table(key.table).column(key.column).use if key.column else None
        if use not in (Use.AMOUNT, Use.LEVEL, Use.DATE, Use.YEAR):
            raise Unreadable
        key = Aggregate("sum" if use is Use.AMOUNT else "max" if descending else "min", replace(key, via=()))
    if key not in draft.figures:
        draft.figures.append(key)
    return key


def _limit(draft: Draft, rank: Rank | None) -> int | None:
    if not rank or rank.count:
        return rank.count if rank else None
    if any(each.descending is not None for each in draft.sorts) and draft.plural:
        return None
    return _USUAL_TOP if draft.plural else 1


def _keeps_empty(draft: Draft) -> bool:
    """Rows with nothing to count matter where a threshold would let zero through."""
    capped = all(each.test in ("<", "<=") or each.value == "0" for each in draft.thresholds)
    return bool(draft.rows and _all_figures(draft)) and ("empties" in draft.cues or (bool(draft.thresholds) and capped))


def _filters(reading: Reading, draft: Draft, bases: list[str]) -> list[Filter]:
    """The draft's filters, and one for each thing mentioned that nothing else accounts for."""
    filters = list(dict.fromkeys(draft.filters))
    used = [
        *draft.by,
        *(
            field
            for each in filters
            if not (isinstance(each, Has) and each.negated)
            for field in tested_fields(each, reading.contract)
        ),
    ]
    passed = {
        hop.target
        for base in bases
        for each in used
        if each.table
        for hop in reading.routes.route(base, each.table, each.via)
    }
    for each in dict.fromkeys(draft.mentioned):
        route = reading.routes.route(bases[0], each.table, each.via)
        certain = all(
            hop.up and not reading.contract.table(hop.join.child).column(hop.join.child_columns[0]).has_nulls
            for hop in route
        )
        if each.table not in (*passed, *bases) or (each.via and each not in used):
            reading.doubt += 0.25
            filters += [] if certain else [Has(each)]
    return filters


_STEPS = (
    _one_ranking,
    comparisons.over_time,
    _ranked_part,
    comparisons.portion,
    _counted_rows,
    _threshold_picks_rows,
    _rows_of_details,
    _dated,
)
