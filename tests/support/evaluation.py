"""What a plan means, worked out with loops over rows in memory. It uses nothing of the compiler, nor its routes.

A way is a tuple of steps from the counted row, and a step is a join with whether it goes up. A choice maps ways to
the rows picked along them.
"""

import operator
from dataclasses import dataclass
from dataclasses import replace as changed
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cmp_to_key
from itertools import groupby

from msgspec.structs import replace

from domain.sources.plan import (
    Aggregate,
    Among,
    Compare,
    Derived,
    During,
    Either,
    Field,
    Has,
    Match,
    Meets,
    Named,
    Order,
    Overall,
)

TESTS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
PATTERNS = {"contains": str.__contains__, "starts": str.startswith, "ends": str.endswith}
SECONDS = {"hour": 3600, "day": 86400, "week": 604800}


@dataclass(frozen=True)
class View:
    """Fields are read from the row of `about`, which lies at `way`."""

    about: Field
    date: Field
    way: tuple = ()


@dataclass(frozen=True)
class Term:
    """One aggregate: `function` over the `fields` (multiplied, if two) of the rows of `table`."""

    function: str
    table: str
    fields: tuple
    filters: tuple
    date: Field


def moment(value):
    return datetime.fromisoformat(str(value)) if isinstance(value, date) else value


def compares(test, first, second):
    return first is not None and second is not None and TESTS[test](moment(first), moment(second))


def quotient(top, bottom):
    return None if top is None or not bottom else Fraction(top) / bottom


def to_many(step):
    join, up = step
    return not up and not join.one_to_one


def forks(way):
    return {way[:end] for end in range(1, len(way) + 1) if to_many(way[end - 1])}


class Evaluation:
    def __init__(self, database, week_start):
        self.tables, self.joins, self.data, self.week_start = database.tables, database.joins, database.rows, week_start
        self._paths, self._listed, self._gathered = {}, {}, {}

    def rows(self, plan):
        return [[*(shown for _, shown in group), *figures] for group, figures in self.ranked(plan)]

    def ranked(self, plan):
        def figure(each, group):
            return Fraction(each) if isinstance(each, str) else self.figure(each, plan, group)

        groups = [
            group
            for group in self.groups(plan)
            if all(compares(each.test, figure(each.figure, group), figure(each.value, group)) for each in plan.having)
        ]
        rows = [(group, [figure(each, group) for each in plan.figures]) for group in groups]
        within = plan.within if plan.limit is not None else 0

        def keys(row):
            group, figures = row
            columns = [shown for _, shown in group] + figures
            leading = [*columns[:within], *(part for key, _ in group[:within] for part in key)]
            ordered = [
                (columns[each.column], each.descending) for each in (*plan.order, *map(Order, range(len(group))))
            ]
            return [(each, False) for each in leading] + ordered + [(part, False) for key, _ in group for part in key]

        def before(one, other):
            for (first, descending), (second, _) in zip(keys(one), keys(other), strict=True):
                if first != second:
                    return 1 if first is None else -1 if second is None else 1 if (first < second) == descending else -1
            return 0

        rows.sort(key=cmp_to_key(before))
        return [row for _, run in groupby(rows, lambda row: row[0][:within]) for row in list(run)[: plan.limit]]

    def groups(self, plan):
        """Those that some figure has rows for and, in a list or with `with_empty`, those of the subject's rows."""
        if not plan.by:
            return [()]
        thresholds = [each for one in plan.having for each in (one.figure, one.value) if not isinstance(each, str)]
        terms = [pair for each in (*plan.figures, *thresholds) for pair in self.terms(each)]
        grouped = [term for term, overall in terms if not overall]
        found = {
            group
            for term in grouped
            for group in self.gather(term.table, term.date, plan.filters + term.filters, plan.by)
        }
        if grouped and not plan.with_empty:
            return found
        dated = terms[0][0].date if terms else self.date_of(plan.subject)
        tables = [each.table or dated.table for each in plan.by]
        table = plan.subject or next(
            (one for one in tables if all(not forks(self.path(one, other)) for other in tables)), tables[0]
        )

        def describes(test):
            return isinstance(test, Has) or not any(
                forks(self.path(table, each.table or dated.table)) for each in self.fields(test)
            )

        return found | set(
            self.gather(table, dated, tuple(each for each in plan.filters if not grouped or describes(each)), plan.by)
        )

    def terms(self, figure, overall=False):
        match figure:
            case Overall():
                return self.terms(figure.figure, True)
            case Derived():
                return self.terms(figure.first, overall) + self.terms(figure.second, overall)
            case Aggregate(field=field, times=times):
                finer = times and self.path(times.table, field.table)[0][0].one_to_one is False
                parts = [(figure.function, times.table if finer else field.table, *filter(None, (field, times)))]
            case Named():
                t, *others, kind = figure.measure.split()
                parts = {
                    "value": [("sum", t, Field(t, "units"), Field(t, "price"))],
                    "mean": [("sum", t, Field(t, "units")), ("count", t, Field(t))],
                    "latest": [("max", t, Field(t, "day"))],
                    "gap": [
                        part
                        for p in others
                        for part in [("sum", t, Field(t, "units"), Field(p, "price")), ("sum", p, Field(p, "price"))]
                    ],
                }[kind]
        stated = isinstance(figure, Named) and figure.measure.endswith("mean")
        return [
            (
                Term(
                    function,
                    table,
                    tuple(fields),
                    figure.filters,
                    Field(table, "moment") if stated else self.date_of(table),
                ),
                overall,
            )
            for function, table, *fields in parts
        ]

    def figure(self, figure, plan, group):
        if isinstance(figure, Overall):
            return self.figure(figure.figure, replace(plan, by=()), ())
        if isinstance(figure, Derived):
            operation, (first, second) = (
                figure.operation,
                (self.figure(each, plan, group) for each in (figure.first, figure.second)),
            )
        else:
            first, *rest = (self.aggregate(term, plan, group) for term, _ in self.terms(figure))
            if not rest:
                return first
            operation, second = "ratio" if figure.measure.endswith("mean") else "difference", rest[0]
        if first is None or second is None:
            return None
        return {
            "ratio": quotient(first, second),
            "percent": quotient(100 * first, second),
            "difference": first - second,
            "growth": quotient(100 * (first - second), abs(second)),
        }[operation]

    def aggregate(self, term, plan, group):
        rows = self.gather(term.table, term.date, plan.filters + term.filters, plan.by).get(group, [])
        if not term.fields[0].column:
            return len(rows)
        view = View(Field(term.table), term.date)
        read = [[self.value(each, view, {(): row}) for each in term.fields] for row in rows]
        values = [each[0] * each[1] if len(each) == 2 else each[0] for each in read if None not in each]
        match term.function:
            case "count":
                return len(set(values))
            case "sum":
                return sum(values)
            case "avg":
                return quotient(sum(values), len(values))
        return {"min": min, "max": max}[term.function](values, default=None)

    def gather(self, table, dated, filters, by):
        """For each group, the rows that belong to it, each of them once."""
        if (table, dated, filters, by) not in self._gathered:
            view, found = View(Field(table), dated), {}
            for row in self.data[table]:
                ways = {fork for each in by for fork in forks(self.way(each, view))}
                choices = self.passing(filters, view, {(): row}, ways)
                for group in {tuple(self.group(each, view, choice) for each in by) for choice in choices}:
                    if None not in group:
                        found.setdefault(group, []).append(row)
            self._gathered[table, dated, filters, by] = found
        return self._gathered[table, dated, filters, by]

    def group(self, field, view, choice):
        """What identifies the field's value and what is shown of it, or None where the related row is missing."""
        if field.column or not field.table:
            value = self.value(field, view, choice)
            return (value,), value
        row, table = self.row(self.way(field, view), choice), self.tables[field.table]
        if row is None:
            return None
        parts = [row[name] for name in table.label or table.key]
        shown = parts[0] if len(parts) == 1 else " ".join(str(part) for part in parts if part is not None)
        return tuple(row[name] for name in table.key), shown

    def passing(self, filters, view, settled, ways=frozenset()):
        """Every choice of children, one for each fork that groups and plain filters share, that passes the filters."""
        shared = [self.shared(each, view) for each in filters]
        for choice in self.choices(settled, set(ways).union(*shared)):
            if all(
                self.holds(each, view, settled | {way: choice[way] for way in own})
                for each, own in zip(filters, shared, strict=True)
            ):
                yield choice

    def shared(self, test, view):
        if test.negated or isinstance(test, Has):
            return set()
        if isinstance(test, Either):
            return set.intersection(*(self.shared(each, view) for each in test.filters))
        return {fork for each in self.fields(test) for fork in forks(self.way(each, view))}

    def choices(self, settled, ways):
        found = [settled]
        for way in sorted(ways - settled.keys(), key=len):
            found = [
                choice | {way: row} for choice in found for row in self.across(self.row(way[:-1], choice), way[-1])
            ]
        return found

    def holds(self, test, view, settled):
        if test.negated:
            return not self.holds(replace(test, negated=False), view, settled)
        if isinstance(test, Either):
            return any(self.holds(each, view, settled) for each in test.filters)
        if isinstance(test, Has):
            way = view.way + self.onward(test.field, view)
            related = changed(view, about=test.field, date=self.date_of(test.field.table), way=way)
            return any(
                self.row(way, choice) is not None and any(self.passing(test.filters, related, choice))
                for choice in self.choices(settled, forks(way))
            )
        return any(self.meets(test, view, choice) for choice in self.choices(settled, self.shared(test, view)))

    def meets(self, test, view, choice):
        found = [self.group(each, view, choice) for each in self.fields(test)]
        value, *others = (each and each[1] for each in found)
        match test:
            case Match(test="empty"):
                return value is None
            case Match(test=how) if how in PATTERNS:
                return value is not None and any(PATTERNS[how](value.lower(), each.lower()) for each in test.values)
            case Match():
                read = {bool: "true".__eq__, str: str, date: date.fromisoformat}.get(type(value), Fraction)
                return value is not None and any(compares(test.test, value, read(each)) for each in test.values)
            case Compare():
                return compares(test.test, value, others[0])
            case During(period=period):
                return compares(">=", value, period.start or date.min) and compares("<", value, period.end or date.max)
            case Meets() if test.condition.endswith("big"):
                return compares(">", value, 2) or others[0] is True
            case Meets():
                return compares(">", value, others[0])
            case Among(plan=plan):
                if plan not in self._listed:
                    self._listed[plan] = {group[plan.within][0] for group, _ in self.ranked(plan)}
                return found[0] is not None and None not in found[0][0] and found[0][0] in self._listed[plan]

    def fields(self, test):
        match test:
            case Compare():
                return [test.field, test.other]
            case Either():
                return [each for one in test.filters for each in self.fields(one)]
            case Meets():
                *tables, kind = test.condition.split()
                return [
                    Field(table, column)
                    for table in tables
                    for column in (["day"] if kind == "late" else ["units", "open"])
                ]
        return [test.field]

    def value(self, field, view, choice):
        value = (self.row(self.way(field, view), choice) or {}).get(field.column or view.date.column)
        if value is None or not field.grain:
            return value
        if field.since:
            start = self.value(field.since, view, choice)
            return start and Fraction(int((moment(value) - moment(start)).total_seconds()), SECONDS[field.grain])
        day = moment(value).date()
        return {
            "year": day.year,
            "quarter": date(day.year, day.month - (day.month - 1) % 3, 1),
            "month": day.replace(day=1),
            "week": day - timedelta((day.weekday() - self.week_start) % 7),
            "weekday": day.isoweekday(),
            "day": day,
            "hour": moment(value).hour,
        }[field.grain]

    def date_of(self, table):
        return Field(table, self.tables[table].date)

    def row(self, way, choice):
        return choice[way] if way in choice else next(iter(self.across(self.row(way[:-1], choice), way[-1])), None)

    def across(self, row, step):
        join, up = step
        table, theirs, ours = (
            (join.parent, join.parent_columns, join.child_columns)
            if up
            else (join.child, join.child_columns, join.parent_columns)
        )
        link = [row[name] for name in ours] if row else [None]
        return [] if None in link else [other for other in self.data[table] if [other[name] for name in theirs] == link]

    def way(self, field, view):
        """From a related row, the way back leads through the rows that were passed on the way to it."""
        behind, ahead = view.way, self.onward(field if field.table else view.date, view)
        while behind and ahead and behind[-1] == (ahead[0][0], not ahead[0][1]):
            behind, ahead = behind[:-1], ahead[1:]
        return behind + ahead

    def onward(self, field, view):
        if (field.table, field.via) == (view.about.table, view.about.via):
            return ()
        roles = [join for join in self.joins if join.name in field.via] if field.via else []
        return (
            (*self.path(view.about.table, roles[0].child), (roles[0], True))
            if roles
            else self.path(view.about.table, field.table)
        )

    def path(self, start, end):
        if start not in self._paths:
            found = self._paths[start] = {start: ()}
            for _ in self.tables:
                for join in (each for each in self.joins if not each.words):
                    for here, there, up in ((join.child, join.parent, True), (join.parent, join.child, False)):
                        if here in found and there not in found:
                            found[there] = (*found[here], (join, up))
        return self._paths[start][end]
