"""One query at one grain: its fields and filters as SQL."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace
from sqlglot import exp

from domain.errors import Refused
from domain.sources import formulas
from domain.sources.compiler.dialects import Spelling
from domain.sources.compiler.scope import Names, Scope, present
from domain.sources.contract import Contract, Kind, Use
from domain.sources.plan import Among, Compare, During, Either, Field, Filter, Has, Match, Meets, Plan
from domain.sources.result import moment_in, number_in
from domain.sources.routes import Route, routes

COMPARISONS: dict[str, type[exp.Binary]] = {"=": exp.EQ, "<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
_PATTERNS = {"contains": "%{}%", "starts": "{}%", "ends": "%{}"}
_INEXACT = (Kind.SINGLE, Kind.DOUBLE)


@dataclass(frozen=True)
class Context:
    """`listing` compiles a plan to the distinct keys of its first group, in columns k1, k2 and so on."""

    contract: Contract
    spelling: Spelling
    names: Names
    listing: Callable[[Plan], exp.Select]


class Block:
    """Routes are worked out from `grain`. A block inside a branch has its scope `at` a point along them."""

    def __init__(
        self, context: Context, grain: str, own_date: Field | None, scope: Scope | None = None, at: Route = ()
    ) -> None:
        self._context = context
        self._contract = context.contract
        self._grain = grain
        self._own_date = own_date
        self._at = at
        self.scope = scope or Scope(context.contract, context.names, grain)

    def value(self, field: Field) -> exp.Expr:
        """A column's value. Floating-point numbers are made exact, so that 0.15 equals 0.15."""
        field = self._dated(field)
        column = self._contract.table(field.table).column(field.column or "")
        value = self.scope.column(self._route(field), column.name)
        if field.since:
            return self._context.spelling.elapsed(self.value(field.since), value, field.grain or "day")
        if field.grain and column.use is Use.YEAR and field.grain != "year":
            raise Refused("Only the year is recorded in {name}.", name=column.title)
        if field.grain and column.use is not Use.YEAR:
            return self._context.spelling.truncated(value, field.grain)
        return self._context.spelling.exact(value, column.kind) if column.kind in _INEXACT else value

    def identity(self, field: Field) -> list[exp.Expr]:
        """What tells one group of the field from another."""
        if field.column or not field.table:
            return [self.value(field)]
        table = self._contract.table(field.table)
        names = table.key or table.label or tuple(each.name for each in table.columns if each.use is not Use.SECRET)
        return [self.scope.column(self._route(field), name) for name in names]

    def shown(self, field: Field) -> exp.Expr:
        if field.column or not field.table:
            return self.value(field)
        table = self._contract.table(field.table)
        parts = [self.value(replace(field, column=name)) for name in table.label or table.key] or self.identity(field)
        if len(parts) == 1:
            return parts[0]
        texts = [exp.func("COALESCE", exp.cast(part, "TEXT"), exp.Literal.string("")) for part in parts]
        joined: exp.Expr = texts[0]
        for text in texts[1:]:
            joined = exp.DPipe(this=exp.DPipe(this=joined, expression=exp.Literal.string(" ")), expression=text)
        return exp.Trim(this=joined)

    def formula(self, tree: exp.Expr) -> exp.Expr:
        """A contract's SQL with its columns resolved, and its arithmetic made exact."""
        for node in list(tree.find_all(exp.Column)):
            field = formulas.field_of(node)
            whole = self._contract.table(field.table).column(field.column or "").kind is Kind.INTEGER
            scaled = whole and isinstance(node.parent, exp.Mul | exp.Avg)
            value = self._context.spelling.exact(self.value(field)) if scaled else self.value(field)
            tree = value if node is tree else tree
            node.replace(value)
        return tree

    def keep(self, filters: Iterable[Filter]) -> None:
        """Keep only the rows that pass. Filters on the same children must all hold for one and the same child."""
        for each in filters:
            split = self._split(each)
            if split and not each.negated and not isinstance(each, Has):
                self._inside(split).keep([each])
            else:
                self.scope.conditions.append(self._test(each))

    def require(self, field: Field) -> None:
        """Leave out the rows that have no such related row."""
        if self._route(field):
            self.scope.conditions.append(present(self.identity(field)[0]))

    def _test(self, test: Filter) -> exp.Expr:
        positive = replace(test, negated=False)
        if isinstance(positive, Has):
            condition = self._has(positive)
        elif split := self._split(positive):
            self._inside(split, positive).keep([positive])
            condition = self.scope.branch(split, positive).matched
        else:
            condition = self._condition(positive)
        return _otherwise(condition) if test.negated else condition

    def _has(self, has: Has) -> exp.Expr:
        route = self._route(has.field)
        split = next((route[: index + 1] for index, hop in enumerate(route) if hop.multiplies), None)
        if not split:
            return exp.and_(present(self.identity(has.field)[0]), *(self._test(each) for each in has.filters))
        # The filters describe the related row, so their routes are worked out from there.
        branch = self.scope.branch(split, has)
        rest = route[len(split) :]
        related = _Related(self._context, has.field.table, branch.scope, rest)
        related.require(Field(has.field.table))
        related.keep(has.filters)
        return branch.matched

    def _condition(self, test: Filter) -> exp.Expr:
        match test:
            case Match():
                return self._match(test)
            case Compare():
                return COMPARISONS[test.test](this=self.value(test.field), expression=self.value(test.other))
            case During():
                return self._during(test)
            case Meets():
                return exp.paren(self.formula(formulas.parse(self._contract.condition(test.condition).sql)))
            case Among():
                pairs = [(key, f"k{index}") for index, key in enumerate(self.identity(test.field), 1)]
                return self.scope.attach(self._context.listing(test.plan), pairs)
            case Either():
                return exp.paren(exp.or_(*(self._test(each) for each in test.filters)))
            case Has():
                return self._has(test)

    def _match(self, test: Match) -> exp.Expr:
        value = self.shown(test.field)
        if test.test == "empty":
            return value.is_(exp.null())
        if not test.values:
            raise Refused("A filter needs a value to compare with.")
        if test.test in _PATTERNS:
            return exp.or_(*(_like(value, _PATTERNS[test.test], text) for text in test.values))
        literals = [self._literal(test.field, text) for text in test.values]
        if test.test == "=" and len(literals) > 1:
            return value.isin(*literals)
        return exp.or_(*(COMPARISONS[test.test](this=value.copy(), expression=literal) for literal in literals))

    def _literal(self, field: Field, text: str) -> exp.Expr:
        kind = kind_of(self._dated(field), self._contract)
        if kind is Kind.BOOLEAN:
            return exp.Boolean(this=text.lower() in ("true", "1"))
        if (kind.is_number and number_in(text) is None) or (kind.is_time and not moment_in(text)):
            raise Refused("{value} is not a value that {name} can have.", value=text, name=field.column)
        return exp.Literal.number(format(number_in(text), "f")) if kind.is_number else exp.Literal.string(text)

    def _during(self, test: During) -> exp.Expr:
        field = replace(self._dated(test.field), grain=None)
        column = self._contract.table(field.table).column(field.column or "")

        def bound(day: date) -> exp.Expr:
            if column.use is not Use.YEAR:
                return exp.Literal.string(day.isoformat())
            if (day.month, day.day) != (1, 1):
                raise Refused("Only the year is recorded in {name}.", name=column.title)
            return exp.Literal.number(day.year)

        ends = [(exp.GTE, test.period.start), (exp.LT, test.period.end)]
        tests = [compare(this=self.value(field), expression=bound(day)) for compare, day in ends if day]
        return exp.and_(*tests) if tests else exp.true()

    def _split(self, test: Filter) -> Route | None:
        """Where the filter's fields leave for a branch, if they do."""
        if isinstance(test, Has):
            return None
        splits = {self.scope.split(self._route(field)) for field in tested_fields(test, self._contract)}
        if len(splits) > 1 and not isinstance(test, Either):
            raise Refused("These columns belong to different rows, so they cannot be compared.")
        return splits.pop() if len(splits) == 1 else None

    def _inside(self, split: Route, own: Filter | None = None) -> Block:
        return Block(self._context, self._grain, self._own_date, self.scope.branch(split, own).scope, split)

    def _route(self, field: Field) -> Route:
        field = self._dated(field)
        return routes(self._contract).route(self._grain, field.table, field.via)[len(self._at) :]

    def _dated(self, field: Field) -> Field:
        if field.table:
            return field
        if not self._own_date:
            raise Refused("No date is recorded for {name}.", name=self._contract.table(self._grain).title)
        return replace(self._own_date, grain=field.grain)


class _Related(Block):
    """A block about a row that lies `beyond` the root of its scope."""

    def __init__(self, context: Context, table: str, scope: Scope, beyond: Route) -> None:
        super().__init__(context, table, formulas.own_date(table, context.contract), scope)
        self._beyond = beyond

    def _route(self, field: Field) -> Route:
        route = list(self._beyond)
        for hop in super()._route(field):
            # Stepping back along the join just taken means the row that was passed on the way.
            if route and route[-1] == (hop.join, not hop.up):
                route.pop()
            else:
                route.append(hop)
        return tuple(route)


def tested_fields(test: Filter, contract: Contract) -> list[Field]:
    match test:
        case Compare():
            return [test.field, test.other]
        case Meets():
            return formulas.fields_in(formulas.parse(contract.condition(test.condition).sql))
        case Either():
            return [field for each in test.filters for field in tested_fields(each, contract)]
    return [test.field]


def kind_of(field: Field, contract: Contract) -> Kind:
    if field.since:
        return Kind.DECIMAL
    if field.grain:
        return Kind.INTEGER if field.grain in ("year", "weekday", "hour") else Kind.DATE
    if not field.table:
        return Kind.DATE
    table = contract.table(field.table)
    names = [field.column] if field.column else table.label or table.key
    return table.column(names[0]).kind if len(names) == 1 else Kind.TEXT


def _like(value: exp.Expr, pattern: str, text: str) -> exp.Expr:
    plain = "".join("!" + letter if letter in "!%_[" else letter for letter in text.lower())
    like = exp.Like(this=exp.Lower(this=exp.cast(value, "TEXT")), expression=exp.Literal.string(pattern.format(plain)))
    return exp.Escape(this=like, expression=exp.Literal.string("!")) if plain != text.lower() else like


def _otherwise(condition: exp.Expr) -> exp.Expr:
    """True wherever the condition is not, also where it is unknown: "not in France" includes those with no country."""
    if isinstance(condition, exp.Not) and isinstance(condition.this, exp.Is):
        return condition.this
    if isinstance(condition, exp.Is):
        return condition.not_()
    return exp.case().when(condition, "1").else_("0").eq(0)
