"""A whole plan as one statement.

Every aggregate is computed in a block of its own grain and filters. The blocks are then lined up by group, and only
there does the arithmetic between figures happen.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp

from domain.company import Calendar
from domain.errors import Refused
from domain.sources import formulas
from domain.sources.compiler.block import COMPARISONS, Block, Context, kind_of, tested_fields
from domain.sources.compiler.dialects import Spelling
from domain.sources.compiler.scope import Names, column
from domain.sources.contract import Contract, Kind
from domain.sources.plan import Aggregate, Derived, Field, Figure, Filter, Has, Named, Order, Overall, Plan, Threshold
from domain.sources.result import number_in
from domain.sources.routes import routes

_FUNCTIONS: dict[str, type[exp.AggFunc]] = {"sum": exp.Sum, "avg": exp.Avg, "min": exp.Min, "max": exp.Max}


def compile_plan(plan: Plan, contract: Contract, calendar: Calendar) -> str:
    """One column for each group of the plan, then one for each figure."""

    def listing(inner: Plan) -> exp.Select:
        return _Statement(inner, context).keys()

    context = Context(contract, Spelling(contract.dialect, calendar), Names(), listing)
    return _Statement(plan, context).rows().sql(contract.dialect)


class _Home(NamedTuple):
    """The block that an aggregate is computed in."""

    grain: str
    date: Field | None
    filters: tuple[Filter, ...]
    grouped: bool


class _Term(NamedTuple):
    home: _Home
    sql: exp.Expr
    kind: Kind


class _Statement:
    def __init__(self, plan: Plan, context: Context) -> None:
        if not (plan.by or plan.figures):
            raise Refused("The plan asks for nothing.")
        self._plan = plan
        self._context = context
        self._contract = context.contract
        self._blocks: dict[_Home, Block] = {}
        self._terms: list[_Term] = []
        figures = [self._figure(figure, (), grouped=True) for figure in plan.figures]
        thresholds = [self._threshold(each) for each in plan.having]
        if plan.by and (plan.with_empty or not any(home.grouped for home in self._blocks)):
            self._block(self._spine())
        self._single = len(self._blocks) == 1
        self._query, groups, values = self._alone() if self._single else self._lined_up()
        self._identities = [group[:-1] for group in groups]
        self._columns = [group[-1] for group in groups] + [_filled(each, values) for each in figures]
        for threshold in thresholds:
            (self._query.having if self._single else self._query.where)(_filled(threshold, values), copy=False)

    def rows(self) -> exp.Select:
        return self._ranked({self._title(index): value for index, value in enumerate(self._columns)}, ordered=True)

    def keys(self) -> exp.Select:
        if not self._identities:
            raise Refused("A plan with no groups lists nothing.")
        keys = {f"k{index}": key for index, key in enumerate(self._identities[self._plan.within], 1)}
        rows = self._ranked(keys, ordered=self._plan.limit is not None)
        return exp.select(*map(column, keys)).from_(rows.subquery(self._context.names.fresh("x"))).distinct()

    def _ranked(self, columns: dict[str, exp.Expr], *, ordered: bool) -> exp.Select:
        plan = self._plan
        query = self._query.select(*(value.as_(name, quoted=True) for name, value in columns.items()), copy=False)
        if plan.limit is None or not plan.within:
            query = query.order_by(*self._ordering(), copy=False) if ordered and plan.by else query
            return query if plan.limit is None else query.limit(plan.limit, copy=False)
        outer = [key.copy() for identity in self._identities[: plan.within] for key in identity]
        place = exp.Window(this=exp.RowNumber(), partition_by=outer, order=exp.Order(expressions=self._ordering()))
        inner = query.select(place.as_("place", quoted=True), copy=False).subquery(self._context.names.fresh("ranked"))
        best = exp.select(*map(column, columns)).from_(inner).where(column("place") <= plan.limit)
        return best.order_by(*map(column, list(columns)[: plan.within]), column("place")) if ordered else best

    def _ordering(self) -> list[exp.Expr]:
        """The plan's order, then the groups, so that ties always fall the same way."""
        wanted = [*self._plan.order, *map(Order, range(len(self._plan.by)))]
        if not all(0 <= order.column < len(self._columns) for order in wanted):
            raise Refused("The plan is ordered by a column that it does not have.")
        keys = [(self._columns[order.column], order.descending) for order in wanted]
        keys += [(key, False) for identity in self._identities for key in identity]
        first = dict(reversed(keys))
        return [exp.Ordered(this=key.copy(), desc=first[key] or None, nulls_first=False) for key in dict(keys)]

    def _title(self, index: int) -> str:
        parts = [*self._plan.by, *self._plan.figures]
        names = [_name(part) for part in parts]
        return names[index] if names.index(names[index]) == index else f"{names[index]}_{index + 1}"

    def _alone(self) -> tuple[exp.Select, list[list[exp.Expr]], list[exp.Expr]]:
        ((home, block),) = self._blocks.items()
        groups = self._groups(block)
        values = [term.sql if self._plan.by else _or_zero(term.sql, term.sql) for term in self._terms]
        return self._grouped(block, groups if home.grouped else []), groups, values

    def _lined_up(self) -> tuple[exp.Select, list[list[exp.Expr]], list[exp.Expr]]:
        """Blocks with groups are stacked and regrouped, which matches null groups too. The others have one row."""
        names, stacked = self._context.names, [home for home in self._blocks if home.grouped]
        aliases = {home: names.fresh("total") for home in self._blocks if not home.grouped}
        sources = [self._part(home, [home])[0].subquery(alias) for home, alias in aliases.items()]
        groups: list[list[exp.Expr]] = []
        if stacked:
            parts = [self._part(home, stacked) for home in stacked]
            alias, keys = names.fresh("groups"), [name for group in parts[0][1] for name in group]
            union = exp.union(*(part for part, _ in parts), distinct=False) if len(parts) > 1 else parts[0][0]
            merged = [exp.Max(this=column(name)).as_(name) for name, _ in self._terms_in(stacked)]
            rows = exp.select(*map(column, keys), *merged).from_(union.subquery(names.fresh("parts")))
            sources.insert(0, rows.group_by(*map(column, keys)).subquery(alias))
            aliases |= dict.fromkeys(stacked, alias)
            groups = [[column(name, alias) for name in group] for group in parts[0][1]]
        query = exp.Select().from_(sources[0])
        query.set("joins", [exp.Join(this=source, kind="CROSS") for source in sources[1:]])
        terms = self._terms_in(list(self._blocks))
        return query, groups, [_or_zero(column(name, aliases[term.home]), term.sql) for name, term in terms]

    def _part(self, home: _Home, beside: list[_Home]) -> tuple[exp.Select, list[list[str]]]:
        """A block's query, with a column for the terms of every block beside it, and the names of its groups."""
        block, nothing = self._blocks[home], self._context.spelling.nothing
        groups = self._groups(block) if home.grouped else []
        names = [[f"g{n}_{k}" for k in range(len(group))] for n, group in enumerate(groups, 1)]
        keys = [key.as_(name) for pair in zip(groups, names, strict=True) for key, name in zip(*pair, strict=True)]
        values = [(each.sql if each.home == home else nothing(each.kind)).as_(n) for n, each in self._terms_in(beside)]
        return self._grouped(block, groups).select(*keys, *values, copy=False), names

    def _terms_in(self, homes: list[_Home]) -> list[tuple[str, _Term]]:
        return [(f"m{index}", term) for index, term in enumerate(self._terms, 1) if term.home in homes]

    def _groups(self, block: Block) -> list[list[exp.Expr]]:
        """For each group, what identifies it and last what is shown."""
        for field in self._plan.by:
            if field.table and not field.column:
                block.require(field)
        return [[*block.identity(field), block.shown(field)] for field in self._plan.by]

    def _grouped(self, block: Block, groups: list[list[exp.Expr]]) -> exp.Select:
        return block.scope.select().group_by(*dict.fromkeys(key.copy() for group in groups for key in group))

    def _spine(self) -> _Home:
        """The block that lists the groups themselves. Beside figures, only the filters that describe them apply."""
        plan, ways = self._plan, routes(self._contract)
        table = plan.subject or ways.finest(field.table for field in plan.by if field.table) or plan.by[0].table
        filters = plan.filters
        if any(home.grouped for home in self._blocks):
            filters = tuple(each for each in filters if self._describes(table, each))
        return _Home(table, formulas.own_date(table, self._contract), filters, True)

    def _describes(self, table: str, test: Filter) -> bool:
        fields = tested_fields(test, self._contract)
        return isinstance(test, Has) or all(routes(self._contract).reaches_one(table, each.table) for each in fields)

    def _threshold(self, threshold: Threshold) -> exp.Expr:
        if isinstance(threshold.value, str):
            if (number := number_in(threshold.value)) is None:
                raise Refused("{value} is not a number.", value=threshold.value)
            value: exp.Expr = exp.Literal.number(format(number, "f"))
        else:
            value = self._figure(threshold.value, (), grouped=True)
        return COMPARISONS[threshold.test](this=self._figure(threshold.figure, (), grouped=True), expression=value)

    def _figure(self, figure: Figure, filters: tuple[Filter, ...], *, grouped: bool) -> exp.Expr:
        """The figure as arithmetic over placeholders, one for each term."""
        match figure:
            case Overall():
                return self._figure(figure.figure, filters, grouped=False)
            case Derived():
                first, second = (self._figure(each, filters, grouped=grouped) for each in (figure.first, figure.second))
                return self._derived(figure, first, second)
            case Aggregate():
                kind = kind_of(figure.field, self._contract) if figure.function in ("min", "max") else Kind.DECIMAL
                home = self._home(formulas.grains(figure, self._contract)[0], None, figure.filters, grouped)
                return self._term(home, lambda block: self._aggregate(figure, block), kind)
            case Named():
                return self._measure(figure, grouped)

    def _measure(self, figure: Named, grouped: bool) -> exp.Expr:
        measure = self._contract.measure(figure.measure)
        date = formulas.date_of(figure, self._contract) if measure.date else None
        tree: exp.Expr = exp.paren(formulas.parse(measure.formula))
        for division in reversed(list(tree.find_all(exp.Div))):
            division.replace(self._context.spelling.divide(division.this, division.expression))
        for aggregate in formulas.aggregates_in(tree):
            home = self._home(formulas.grain_of(aggregate, self._contract), date, figure.filters, grouped)
            aggregate.replace(self._term(home, lambda block, sql=aggregate: block.formula(sql.copy()), Kind.DECIMAL))  # type: ignore[misc]
        if tree.find(exp.Column):
            raise Refused("Every column in the measure {name} must be inside an aggregate.", name=measure.name)
        return tree if isinstance(tree.this, exp.Binary) else tree.this

    def _aggregate(self, figure: Aggregate, block: Block) -> exp.Expr:
        field = figure.field
        if figure.function == "count":
            counted = exp.Distinct(expressions=[block.value(field)]) if field.column else exp.Star()
            return exp.Count(this=counted)
        kind = kind_of(field, self._contract)
        if figure.function in ("sum", "avg") and not (field.column and kind.is_number):
            raise Refused("{name} is not a number, so it cannot be added up.", name=field.column or field.table)
        value = block.shown(field)
        if figure.times:
            value = self._context.spelling.exact(value) * block.value(figure.times)
        whole = figure.function == "avg" and kind is Kind.INTEGER
        return _FUNCTIONS[figure.function](this=self._context.spelling.exact(value) if whole else value)

    def _derived(self, figure: Derived, first: exp.Expr, second: exp.Expr) -> exp.Expr:
        if figure.operation in ("difference", "growth"):
            first = exp.paren(first - second)
        if figure.operation == "difference":
            return first
        scaled = first if figure.operation == "ratio" else first * 100
        return exp.paren(
            self._context.spelling.divide(scaled, exp.Abs(this=second) if figure.operation == "growth" else second)
        )

    def _home(self, grain: str, date: Field | None, filters: tuple[Filter, ...], grouped: bool) -> _Home:
        own = date or formulas.own_date(grain, self._contract)
        return _Home(grain, own, self._plan.filters + filters, grouped and bool(self._plan.by))

    def _term(self, home: _Home, build: Callable[[Block], exp.Expr], kind: Kind) -> exp.Expr:
        term = _Term(home, build(self._block(home)), kind)
        if term not in self._terms:
            self._terms.append(term)
        return exp.Placeholder(this=str(self._terms.index(term)))

    def _block(self, home: _Home) -> Block:
        if home not in self._blocks:
            self._blocks[home] = Block(self._context, home.grain, home.date)
            self._blocks[home].keep(home.filters)
        return self._blocks[home]


def _filled(tree: exp.Expr, values: list[exp.Expr]) -> exp.Expr:
    return tree.transform(lambda node: values[int(node.name)].copy() if isinstance(node, exp.Placeholder) else node)


def _or_zero(value: exp.Expr, aggregate: exp.Expr) -> exp.Expr:
    """A sum or a count of no rows is zero. An average or an extreme of none stays unknown."""
    needed = isinstance(aggregate, exp.Sum) or (isinstance(aggregate, exp.Count) and value is not aggregate)
    return exp.Coalesce(this=value.copy(), expressions=[exp.Literal.number(0)]) if needed else value


def _name(part: Field | Figure) -> str:
    match part:
        case Field():
            name = part.grain or part.column or part.table or "date"
        case Named():
            name = part.measure
        case Aggregate():
            name = f"{part.function} {_name(part.field)}"
        case Derived():
            name = part.operation
        case Overall():
            name = f"overall {_name(part.figure)}"
    return "_".join(name.lower().split())[:28]
