"""The FROM clause of one query, built so that no join repeats a row of its root table.

A parent is joined directly. Children are joined as a branch: a subquery of the distinct pairs of link and wanted
columns, so that a root row meets each group once however many children put it there.
"""

from __future__ import annotations

from collections.abc import Hashable

from sqlglot import exp

from domain.sources.contract import Contract
from domain.sources.routes import Hop, Route


class Names:
    """Short aliases, each used once in a statement."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def fresh(self, like: str) -> str:
        stem = next((letter for letter in like.rpartition(".")[2].lower() if "a" <= letter <= "z"), "t")
        name = next(each for n in range(1, 10**6) if (each := stem + (str(n) if n > 1 else "")) not in self._taken)
        self._taken.add(name)
        return name


def column(name: str, table: str | None = None) -> exp.Column:
    return exp.column(name, table, quoted=True)


class Scope:
    def __init__(self, contract: Contract, names: Names, table: str, hop: Hop | None = None) -> None:
        """`hop` is how a branch is reached. Inside one, children are joined directly, as its rows are made distinct."""
        self.table = table
        self.conditions: list[exp.Expr] = []
        self._contract = contract
        self._names = names
        self._hop = hop
        self._aliases: dict[Route, str] = {(): names.fresh(table)}
        self._joins: list[exp.Join] = []
        self._branches: dict[Hashable, _Branch] = {}

    def column(self, route: Route, name: str) -> exp.Expr:
        if split := self.split(route):
            branch = self.branch(split)
            return branch.export(branch.scope.column(route[len(split) :], name))
        return column(name, self._alias(route))

    def split(self, route: Route) -> Route | None:
        """The start of the route, up to and with the hop that needs a branch, if there is one."""
        ends = [] if self._hop else [index + 1 for index, hop in enumerate(route) if hop.multiplies]
        return route[: ends[0]] if ends else None

    def branch(self, route: Route, own: Hashable = None) -> _Branch:
        """The branch at the end of the route. Groups and filters share one, unless given a key of their `own`."""
        if (route, own) not in self._branches:
            scope = Scope(self._contract, self._names, route[-1].target, route[-1])
            links = [(self.column(route[:-1], near), column(far, scope._aliases[()])) for near, far in route[-1].pairs]
            self._branches[route, own] = _Branch(scope, self._names.fresh("x"), links, required=own is None)
        return self._branches[route, own]

    def attach(self, rows: exp.Select, pairs: list[tuple[exp.Expr, str]]) -> exp.Expr:
        """Join distinct `rows` by the pairs of expression and column. Gives the test of whether one matched."""
        alias = self._names.fresh("x")
        on = exp.and_(*(near.eq(column(far, alias)) for near, far in pairs))
        self._joins.append(exp.Join(this=rows.subquery(alias, copy=False), on=on, side="LEFT"))
        return present(column(pairs[0][1], alias))

    def select(self) -> exp.Select:
        joins = [*self._joins, *(branch.join() for branch in self._branches.values())]
        query = exp.Select().from_(self._relation(self.table, self._aliases[()]), copy=False)
        query.set("joins", joins)
        return query.where(*self.conditions, copy=False)

    def _alias(self, route: Route) -> str:
        if route not in self._aliases:
            near, hop = self._alias(route[:-1]), route[-1]
            far = self._aliases[route] = self._names.fresh(hop.target)
            on = exp.and_(*(column(there, far).eq(column(here, near)) for here, there in hop.pairs))
            self._joins.append(exp.Join(this=self._relation(hop.target, far), on=on, side="LEFT"))
        return self._aliases[route]

    def _relation(self, name: str, alias: str) -> exp.Table:
        table = self._contract.table(name)
        return exp.table_(table.relation, table.schema or None, quoted=True, alias=alias)


class _Branch:
    def __init__(self, scope: Scope, alias: str, links: list[tuple[exp.Expr, exp.Column]], *, required: bool) -> None:
        self.scope = scope
        self._alias = alias
        self._required = required
        self._exported: dict[exp.Expr, str] = {}
        self._on = [near.eq(self.export(far)) for near, far in links]
        self.matched = present(self.export(links[0][1]))

    def export(self, value: exp.Expr) -> exp.Expr:
        return column(self._exported.setdefault(value, f"c{len(self._exported) + 1}"), self._alias)

    def join(self) -> exp.Join:
        rows = self.scope.select().select(*(value.as_(name) for value, name in self._exported.items()), copy=False)
        side = None if self._required else "LEFT"
        return exp.Join(this=rows.distinct().subquery(self._alias, copy=False), on=exp.and_(*self._on), side=side)


def present(value: exp.Expr) -> exp.Expr:
    return value.is_(exp.null()).not_()
