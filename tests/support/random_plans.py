"""Random databases, and random plans over them."""

import random
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from fractions import Fraction

from msgspec.structs import replace

from domain.sources.contract import Column, Condition, Contract, Join, Kind, Measure, Table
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
    Period,
    Plan,
    Threshold,
)

# Few values, so that labels repeat and figures tie. They sort alike in every collation.
NAMES = ["ash", "birch", "cedar"]
NOTES = ["50% off", "500 off", "a_b", "axb", "it's", "Österreich", "back\\slash", "MIXED Case", "[x]"]
DAYS = [date(2023, 12, 31) + timedelta(days) for days in (-330, -1, 0, 1, 2, 7, 60, 91, 92, 366)]
# `place` and `key` are names that the compiler would like for columns of its own.
VALUES = {
    "name": (Kind.TEXT, NAMES),
    "place": (Kind.TEXT, NAMES),
    "note": (Kind.TEXT, NOTES),
    "units": (Kind.INTEGER, [-2, 0, 1, 2, 3, 7]),
    "price": (Kind.DECIMAL, [Fraction(quarters, 4) for quarters in (-5, 0, 1, 6, 8, 41)]),
    "rate": (Kind.SINGLE, [Fraction(15, 100), Fraction(1, 10), Fraction(1, 2)]),
    "open": (Kind.BOOLEAN, [True, False]),
    "day": (Kind.DATE, DAYS),
    "moment": (
        Kind.TIMESTAMP,
        [datetime.fromisoformat(f"{day} {time}") for day in DAYS[1:6] for time in ("00:00", "23:30")],
    ),
}
COMPARISONS = ["=", "<", "<=", ">", ">="]
_TYPES = {Kind.SINGLE: "real", Kind.DECIMAL: "decimal(10, 2)"}


@dataclass
class Database:
    """The joins without words form a tree, so there is one plain way between any two tables."""

    tables: dict[str, Table] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)
    rows: dict[str, list[dict]] = field(default_factory=dict)

    def contract(self, dialect, schema):
        tables = tuple(replace(table, schema=schema) for table in self.tables.values())
        measures, conditions = [], []
        for t in self.tables:
            measures += [
                Measure(f"{t} value", f"SUM({t}.units * {t}.price)"),
                Measure(f"{t} mean", f"SUM({t}.units) / COUNT({t}.id)", date=f"{t}.moment"),
                Measure(f"{t} latest", f"MAX({t}.day)"),
            ]
            conditions.append(Condition(f"{t} big", t, f"{t}.units / 2 > 1 OR {t}.open = TRUE"))
        for join in self.plain_joins:
            child, parent = join.child, join.parent
            measures.append(
                Measure(f"{child} {parent} gap", f"SUM({child}.units * {parent}.price) - SUM({parent}.price)")
            )
            conditions.append(Condition(f"{child} {parent} late", child, f"{child}.day > {parent}.day"))
        return Contract(dialect, tables, tuple(self.joins), tuple(measures), tuple(conditions))

    @property
    def plain_joins(self):
        return [join for join in self.joins if not join.words]

    def script(self):
        """SQL that makes it, in PostgreSQL and in SQLite."""
        statements = []
        for name, table in self.tables.items():
            columns = ", ".join(f'"{each.name}" {_TYPES.get(each.kind, each.kind)}' for each in table.columns)
            statements.append(f"CREATE TABLE {name} ({columns});")
            for row in self.rows[name]:
                statements.append(
                    f"INSERT INTO {name} VALUES ({', '.join(_literal(row[each.name]) for each in table.columns)});"
                )
        return "\n".join(statements)


def _literal(value):
    if isinstance(value, str | date):
        return "'" + str(value).replace("'", "''") + "'"
    return "NULL" if value is None else str(float(value) if isinstance(value, Fraction) else value)


def written(value):
    """A value as a plan writes it."""
    return str(float(value) if isinstance(value, Fraction) else value)


def random_database(seed):
    chance, database = random.Random(seed), Database()

    def add(*parents):
        name = f"s{seed}t{len(database.tables)}"
        key = ("id", "key") if chance.random() < 0.35 else ("id",)
        rows = [
            {"id": n // len(key), "key": n % 2}
            | {
                column: None if chance.random() < 0.15 else chance.choice(values)
                for column, (_, values) in VALUES.items()
            }
            for n in range(chance.randint(3, 6) + 2 * len(parents))
        ]
        columns = [
            Column("id", Kind.INTEGER),
            Column("key", Kind.INTEGER),
            *(Column(column, kind) for column, (kind, _) in VALUES.items()),
        ]
        label = chance.choice([("name",), ("name",), ("name", "place"), ()])
        database.tables[name] = Table(name, "", name, tuple(columns), key, label, chance.choice(["day", "moment"]))
        database.rows[name] = rows
        for parent in parents:
            link(name, parent, one_to_one=len(parents) == 1 and chance.random() < 0.2)
        return name

    def link(child, parent, *words, one_to_one=False):
        key, rows = database.tables[parent].key, database.rows[child]
        names = tuple(f"to{len(database.joins)}_{each}" for each in key)
        targets = database.rows[parent] + [{}] * (len(rows) if one_to_one else chance.randint(0, 1))
        picked = chance.sample(targets, len(rows)) if one_to_one else chance.choices(targets, k=len(rows))
        for row, target in zip(rows, picked, strict=True):
            row |= {name: target.get(each) for name, each in zip(names, key, strict=True)}
        table = database.tables[child]
        database.tables[child] = replace(
            table, columns=(*table.columns, *(Column(name, Kind.INTEGER) for name in names))
        )
        database.joins.append(Join(child, names, parent, key, words, one_to_one))

    add(add(add()))
    add(chance.choice(list(database.tables)), add())  # a bridge
    add(chance.choice(list(database.tables)))
    again, own = chance.choice(database.joins), chance.choice(list(database.tables))
    link(again.child, again.parent, "payer", one_to_one=again.one_to_one)
    link(own, own, "manager")
    return database


class Planner:
    def __init__(self, database, seed):
        self._database = database
        self._chance = random.Random(seed)
        self._pick = self._chance.choice

    def plan(self, first=None, depth=2):
        """With `first`, a plan that lists that field."""
        by = [*self._some(self._group, 0, 1, 1, 2)] if not first else [*self._some(self._group, 0, 0, 1), first]
        figures = self._some(lambda: self._figure(depth), *((0, 1, 1, 2, 3) if by else (1, 2)))
        limit = self._pick([None, 1, 2, 3]) if by and self._maybe(0.6) else None
        within = len(by) - 1 if first else int(len(by) == 2 and limit is not None and self._maybe(0.6))
        columns = len(by) + len(figures)
        return Plan(
            figures,
            tuple(by),
            self._some(lambda: self._filter(depth), 0, 1, 1, 2),
            self._some(self._threshold, 0, 0, 0, 1) if by else (),
            self._some(lambda: Order(self._chance.randrange(columns), self._maybe(0.5)), 0, 1, 1, 2),
            limit,
            within,
            None if figures else self._table(),
            bool(by and figures) and self._maybe(0.2),
        )

    def _maybe(self, odds):
        return self._chance.random() < odds

    def _some(self, make, *counts):
        return tuple(make() for _ in range(self._pick(counts)))

    def _table(self):
        return self._pick(list(self._database.tables))

    def _row(self):
        role = self._pick([join for join in self._database.joins if join.words])
        return Field(role.parent, via=(role.name,)) if self._maybe(0.12) else Field(self._table())

    def _elapsed(self, row):
        return replace(
            row, column="moment", since=replace(row, column="day"), grain=self._pick(["hour", "day", "week"])
        )

    def _group(self):
        row, grain = self._row(), self._pick(["year", "quarter", "month", "week", "weekday", "day"])
        column = replace(row, column=self._pick(["name", "place", "units", "rate", "open", "day"]))
        dated = replace(row, column=self._pick(["day", "moment"]), grain=grain)
        return self._pick(
            [row, row, row, column, column, dated, Field(grain=grain), replace(row, column="moment", grain="hour")]
        )

    def _figure(self, depth):
        if self._maybe(0.08):
            table = self._table()
            return self._pick([Named(f"{table} latest"), Aggregate("min", Field(table, self._pick(["name", "day"])))])
        return self._number(depth)

    def _number(self, depth):
        if depth and self._maybe(0.2):
            return Derived(
                self._pick(["ratio", "percent", "difference", "growth"]),
                self._number(depth - 1),
                self._number(depth - 1),
            )
        if depth and self._maybe(0.12):
            return Overall(self._number(depth - 1))
        table, join = self._table(), self._pick(self._database.plain_joins)
        figure = self._pick(
            [
                Aggregate("count", Field(table)),
                Aggregate("count", Field(table)),
                Aggregate("count", Field(table, "name")),
                Aggregate(self._pick(["sum", "avg", "min", "max"]), Field(table, self._pick(["units", "price"]))),
                Aggregate("sum", Field(table, "price")),
                Aggregate("sum", Field(join.parent, "price"), times=Field(join.child, "units")),
                Aggregate(self._pick(["avg", "max"]), self._elapsed(Field(table))),
                Named(f"{table} {self._pick(['value', 'mean'])}"),
                Named(f"{join.child} {join.parent} gap"),
            ]
        )
        return replace(figure, filters=self._some(lambda: self._filter(0), 0, 0, 0, 1))

    def _threshold(self):
        value = self._pick(["0", "1", "2.5"]) if self._maybe(0.7) else Overall(self._number(0))
        return Threshold(self._number(0), self._pick(COMPARISONS), value)

    def _filter(self, depth):
        return replace(
            self._compound(depth - 1) if depth and self._maybe(0.45) else self._simple(), negated=self._maybe(0.35)
        )

    def _compound(self, depth):
        row = self._row()
        match self._pick(["has", "has", "either", "among"]):
            case "has":
                return Has(row, self._some(lambda: self._filter(depth), 0, 1, 1, 2))
            case "either":
                return Either(self._some(lambda: self._filter(depth), 2, 2, 3))
        listed = self._pick([row, replace(row, column="name")])
        return Among(listed, self.plan(listed, 0))

    def _simple(self):
        row, join, column = (
            self._row(),
            self._pick(self._database.plain_joins),
            self._pick(["name", "units", "price", "rate", "day"]),
        )
        values = tuple(map(written, self._chance.sample(VALUES[column][1], 2)))
        start, end = sorted(self._chance.sample(DAYS, 2))
        period = self._pick([Period(start, end), Period(start), Period(end=end)])
        fragment = self._pick(["0%", "a_", "'s", "österr", "k\\s", "d c", "[x", "b", "off"])
        return self._pick(
            [
                Match(replace(row, column=column), values),
                Match(replace(row, column=column), values[:1], self._pick(COMPARISONS)),
                Match(replace(row, column=column), test="empty"),
                Match(replace(row, column="open"), (self._pick(["true", "false"]),)),
                Match(
                    replace(row, column="note"),
                    (fragment, "it"),
                    self._pick(["contains", "contains", "starts", "ends"]),
                ),
                Match(row, ("ash", "birch", "ash cedar"), "=")
                if self._database.tables[row.table].label
                else Match(replace(row, column="id"), ("1",), ">="),
                Match(replace(row, column="day", grain="weekday"), ("1", "7")),
                Match(self._elapsed(row), ("1",), self._pick(COMPARISONS[1:])),
                Compare(replace(row, column="day"), self._pick(COMPARISONS), replace(row, column="moment")),
                Compare(Field(join.child, "units"), self._pick(COMPARISONS), Field(join.parent, "price")),
                During(period),
                During(period, replace(row, column=self._pick(["day", "moment"]))),
                Meets(self._pick([f"{row.table} big", f"{join.child} {join.parent} late"])),
            ]
        )
