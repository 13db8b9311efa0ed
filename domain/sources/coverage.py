"""How a plan's periods lie against the dates that the data covers."""

from __future__ import annotations

from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from domain import periods
from domain.periods import DAY
from domain.sources import formulas
from domain.sources.contract import Contract
from domain.sources.defaults import leaves, mapped
from domain.sources.plan import Aggregate, During, Field, Named, Period, Plan
from domain.sources.result import Cell, moment_in

_QUIET_SHARE = 0.05  # so little of a period without rows is only a quiet spell


class Span(NamedTuple):
    """The first and last day that the data has."""

    first: date
    last: date

    def misses(self, period: Period) -> bool:
        return (period.end or date.max) <= self.first or self.last < (period.start or date.min)

    def ends_within(self, period: Period, today: date) -> bool:
        if not (period.start and period.end) or self.misses(period):
            return False
        return today + DAY < period.end or (period.end - DAY - self.last) > (period.end - period.start) * _QUIET_SHARE

    def starts_within(self, period: Period) -> bool:
        if not (period.start and period.end) or self.misses(period):
            return False
        return (self.first - period.start) > (period.end - period.start) * _QUIET_SHARE


def periods_of(plan: Plan) -> list[During]:
    tests = [*plan.filters, *(test for figure in plan.figures for leaf in leaves(figure) for test in leaf.filters)]
    return list(dict.fromkeys(each for each in tests if isinstance(each, During) and not each.negated))


def main_date(plan: Plan, contract: Contract) -> Field | None:
    """The date that the plan's periods apply to, or else that of the events which it counts."""
    named = [each.field for each in periods_of(plan) if each.field.table]
    named += [each for each in plan.by if each.grain and each.table and not each.since]
    own = (
        formulas.date_of(plan.figures[0], contract)
        if plan.figures
        else formulas.own_date(plan.subject or plan.by[0].table, contract)
    )
    found = next(iter(named), own if own and (periods_of(plan) or not contract.table(own.table).label) else None)
    return found and Field(found.table, found.column)


def span_plan(field: Field) -> Plan:
    return Plan((Aggregate("min", field), Aggregate("max", field)))


def span_in(row: list[Cell]) -> Span | None:
    """From the row of a `span_plan`, whose cells are dates or years."""
    first, last = row
    if isinstance(first, int) and isinstance(last, int) and 0 < first <= last < 9999:
        return Span(date(first, 1, 1), date(last, 12, 31))
    start, end = moment_in(first), moment_in(last)
    return Span(start.date(), end.date()) if start and end else None


def like_for_like(plan: Plan, unfinished: Period, last: date) -> Plan:
    """The plan with every period of its figures cut as short as the unfinished one is."""
    start = unfinished.start or last

    def cut(test: During) -> During:
        own = test.period.start or start
        months = (own.year - start.year) * 12 + own.month - start.month
        end = periods.moved(last, months, "month") if own.day == start.day else last + (own - start)
        return replace(test, period=Period(own, min(end + DAY, test.period.end or date.max)))

    def shortened(leaf: Named | Aggregate) -> Named | Aggregate:
        return replace(leaf, filters=tuple(cut(each) if isinstance(each, During) else each for each in leaf.filters))

    return mapped(plan, shortened)
