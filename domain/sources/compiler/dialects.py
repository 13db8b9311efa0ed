"""What each database spells in its own way: exact numbers, dates and text."""

from __future__ import annotations

from functools import cache

import sqlglot
from sqlglot import exp

from domain.company import Calendar
from domain.errors import Refused
from domain.sources.contract import Dialect, Kind
from domain.sources.plan import Grain

# {x} and {y} are the operands, and {first} is the day that weeks start on.
_SPELLINGS: dict[Dialect, dict[str, str]] = {
    "postgres": {
        "exact": "CAST({x} AS DECIMAL)",
        # A direct cast from `real` keeps only six digits.
        "exact single": "CAST(CAST({x} AS TEXT) AS DECIMAL)",
        "year": "CAST(EXTRACT(YEAR FROM {x}) AS INT)",
        "quarter": "CAST(DATE_TRUNC('quarter', {x}) AS DATE)",
        "month": "CAST(DATE_TRUNC('month', {x}) AS DATE)",
        "week": "CAST({x} AS DATE) - CAST((EXTRACT(ISODOW FROM {x}) + 6 - {first}) % 7 AS INT)",
        "weekday": "CAST(EXTRACT(ISODOW FROM {x}) AS INT)",
        "day": "CAST({x} AS DATE)",
        "hour": "CAST(EXTRACT(HOUR FROM {x}) AS INT)",
        "seconds": "EXTRACT(EPOCH FROM CAST({x} AS TIMESTAMP) - CAST({y} AS TIMESTAMP))",
    },
    "sqlite": {
        "exact": "CAST({x} AS REAL)",
        # Dates are text here, in which a day is less than its own midnight.
        "moment": "STRFTIME('%Y-%m-%d %H:%M:%f', {x})",
        "year": "CAST(STRFTIME('%Y', {x}) AS INTEGER)",
        "quarter": "DATE({x}, 'start of month', '-' || ((STRFTIME('%m', {x}) - 1) % 3) || ' months')",
        "month": "STRFTIME('%Y-%m-01', {x})",
        "week": "DATE({x}, '-' || ((STRFTIME('%w', {x}) + 6 - {first}) % 7) || ' days')",
        "weekday": "(STRFTIME('%w', {x}) + 6) % 7 + 1",
        "day": "STRFTIME('%Y-%m-%d', {x})",
        "hour": "CAST(STRFTIME('%H', {x}) AS INTEGER)",
        "seconds": "STRFTIME('%s', {x}) - STRFTIME('%s', {y})",
    },
    "mysql": {
        "exact": "CAST({x} AS DECIMAL(38, 10))",
        # A direct cast from `float` makes 0.15 into 0.150000006.
        "exact single": "CAST(CAST({x} AS CHAR) AS DECIMAL(38, 10))",
        "year": "YEAR({x})",
        "quarter": "DATE_ADD(MAKEDATE(YEAR({x}), 1), INTERVAL (QUARTER({x}) - 1) QUARTER)",
        "month": "CAST(DATE_FORMAT({x}, '%Y-%m-01') AS DATE)",
        "week": "DATE_SUB(CAST({x} AS DATE), INTERVAL ((WEEKDAY({x}) + 7 - {first}) % 7) DAY)",
        "weekday": "WEEKDAY({x}) + 1",
        "day": "CAST({x} AS DATE)",
        "hour": "HOUR({x})",
        "seconds": "TIMESTAMPDIFF(SECOND, {y}, {x})",
    },
    "tsql": {
        "exact": "CAST({x} AS DECIMAL(28, 8))",
        "exact single": "CAST(CAST(CAST({x} AS VARCHAR(30)) AS DOUBLE PRECISION) AS DECIMAL(28, 8))",
        "year": "YEAR({x})",
        "quarter": "DATEFROMPARTS(YEAR({x}), DATEPART(QUARTER, {x}) * 3 - 2, 1)",
        "month": "DATEFROMPARTS(YEAR({x}), MONTH({x}), 1)",
        "week": "DATEADD(DAY, -((DATEDIFF(DAY, '19000101', {x}) + 7 - {first}) % 7), CAST({x} AS DATE))",
        "weekday": "DATEDIFF(DAY, '19000101', {x}) % 7 + 1",
        "day": "CAST({x} AS DATE)",
        "hour": "DATEPART(HOUR, {x})",
        "seconds": "DATEDIFF_BIG(SECOND, {y}, {x})",
    },
}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2629800, "year": 31557600}
_TYPES = {Kind.TEXT: "TEXT", Kind.INTEGER: "BIGINT", Kind.DATE: "DATE", Kind.TIMESTAMP: "TIMESTAMP"}


@cache
def _template(dialect: Dialect, name: str, first: int) -> exp.Expr:
    if name not in _SPELLINGS[dialect]:
        raise Refused("Dates cannot be grouped by {grain}.", grain=name)
    return sqlglot.parse_one(_SPELLINGS[dialect][name].format(x="x", y="y", first=first), dialect=dialect)


class Spelling:
    def __init__(self, dialect: Dialect, calendar: Calendar) -> None:
        self.dialect = dialect
        self._calendar = calendar

    def exact(self, number: exp.Expr, kind: Kind = Kind.INTEGER) -> exp.Expr:
        """The number in a type whose sums, products and quotients neither drift, overflow nor truncate."""
        single = kind is Kind.SINGLE and "exact single" in _SPELLINGS[self.dialect]
        return self._spell("exact single" if single else "exact", number)

    def divide(self, top: exp.Expr, bottom: exp.Expr) -> exp.Expr:
        divisor = exp.Nullif(this=bottom, expression=exp.Literal.number(0))
        return exp.Div(this=self.exact(top), expression=divisor, typed=True, safe=self.dialect in ("sqlite", "mysql"))

    def with_exact_quotients(self, formula: exp.Expr) -> exp.Expr:
        tree = exp.paren(formula, copy=False)
        for division in reversed(list(tree.find_all(exp.Div))):
            division.replace(self.divide(division.this, division.expression))
        exact: exp.Expr = tree.this.pop()
        return exact

    def moment(self, value: exp.Expr) -> exp.Expr:
        """A date or a timestamp in a form in which the two compare."""
        return self._spell("moment", value) if "moment" in _SPELLINGS[self.dialect] else value

    def text(self, text: str) -> exp.Expr:
        return exp.National(this=text) if self.dialect == "tsql" and not text.isascii() else exp.Literal.string(text)

    def spaced(self, parts: list[exp.Expr]) -> exp.Expr:
        """The values as one text, with a space between them."""
        joined, *others = (exp.Coalesce(this=self._as_text(part), expressions=[self.text("")]) for part in parts)
        whole: exp.Expr = joined
        for other in others:
            whole = exp.DPipe(this=exp.DPipe(this=whole, expression=self.text(" ")), expression=other)
        return exp.Trim(this=whole)

    def like(self, value: exp.Expr, pattern: str, text: str) -> exp.Expr:
        """Whether the value fits the pattern once the text stands in it, letter for letter but in any case."""
        text = text.lower()
        lowered: exp.Expr = exp.Lower(this=self._as_text(value))
        if self.dialect == "sqlite":  # whose LOWER knows only ASCII
            for letter in sorted({each for each in text if not each.isascii() and len(each.upper()) == 1}):
                lowered = exp.Replace(this=lowered, expression=self.text(letter.upper()), replacement=self.text(letter))
        plain = "".join("!" + letter if letter in "!%_[" else letter for letter in text)
        like = exp.Like(this=lowered, expression=self.text(pattern.format(plain)))
        # Naming an escape character also stops a backslash from being one.
        return exp.Escape(this=like, expression=self.text("!")) if plain != text or "\\" in text else like

    def truncated(self, moment: exp.Expr, grain: Grain) -> exp.Expr:
        return self._spell(grain, moment)

    def elapsed(self, start: exp.Expr, end: exp.Expr, unit: Grain) -> exp.Expr:
        if unit not in _SECONDS:
            raise Refused("Time cannot be counted in units of a {grain}.", grain=unit)
        return self.divide(self._spell("seconds", end, start), exp.Literal.number(_SECONDS[unit]))

    def nothing(self, kind: Kind) -> exp.Expr:
        """A NULL that PostgreSQL will not take for text in a union."""
        return exp.cast(exp.null(), _TYPES.get(kind, "DECIMAL")) if self.dialect == "postgres" else exp.null()

    def _as_text(self, value: exp.Expr) -> exp.Expr:
        return exp.cast(
            value, exp.DataType.build("NVARCHAR(MAX)", dialect="tsql") if self.dialect == "tsql" else "TEXT"
        )

    def _spell(self, name: str, x: exp.Expr, y: exp.Expr | None = None) -> exp.Expr:
        operands = {"x": x, "y": y or x}
        template = _template(self.dialect, name, self._calendar.week_start)
        spelt = template.transform(lambda node: operands[node.name].copy() if isinstance(node, exp.Column) else node)
        return exp.paren(spelt) if isinstance(spelt, exp.Binary) else spelt
