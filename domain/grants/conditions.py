"""Conditions on a table's rows: a grant's row filter, or the contract's fixed filter. Both are PostgreSQL syntax."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import sqlglot
from sqlglot import exp

from domain.errors import Invalid
from domain.sources.contract import Contract, Table
from domain.sources.derived import per_contract
from domain.sources.guard import folded, resolved

NO_ROWS = "1 = 0"


@lru_cache(maxsize=1024)
def _parsed(sql: str) -> exp.Expr:
    try:
        tree = sqlglot.parse_one(sql, dialect="postgres")
    except (sqlglot.errors.SqlglotError, RecursionError):
        tree = None
    if not isinstance(tree, exp.Condition):
        raise Invalid("This is not a condition that can be read: {sql}", sql=sql)
    return tree


def _attributes_in(tree: exp.Expr) -> list[exp.Column]:
    """A table that is itself called user is written in quotes."""
    named = [each for each in tree.find_all(exp.Column) if each.table.lower() == "user" and not each.db]
    return [each for each in named if not each.args["table"].quoted]


def attribute_names(sql: str) -> set[str]:
    return {each.name.lower() for each in _attributes_in(_parsed(sql))}


def bound(sql: str, attributes: Mapping[str, Sequence[str]]) -> str:
    """The condition with each `user.name` as a literal.

    If the person lacks one, no row passes, whatever else it says. Several values fit only after = or inside IN.
    """
    tree = exp.paren(_parsed(sql))
    for node in _attributes_in(tree):
        values, place = [exp.Literal.string(each) for each in attributes.get(node.name.lower(), ())], node.parent
        if len(values) == 1:
            node.replace(values[0])
        elif values and isinstance(place, exp.EQ):
            place.replace(exp.In(this=place.left if place.right is node else place.right, expressions=values))
        elif values and isinstance(place, exp.In) and node.arg_key == "expressions":
            place.set("expressions", [*(each for each in place.expressions if each is not node), *values])
        else:
            return NO_ROWS
    return str(tree.this.sql("postgres", comments=False))


def own_rows(table: Table, contract: Contract) -> exp.Table:
    """The table under the alias that its conditions know it by."""
    relation, schema, alias = (folded(each, contract) for each in (table.relation, table.schema, table.name))
    return exp.table_(relation, schema or None, quoted=True, alias=exp.to_identifier(alias, quoted=True))


def condition(sql: str, table: Table, contract: Contract) -> exp.Expr:
    """The condition as the guard passes it. Every name in it is resolved, so no query around it can capture one."""
    return _kept(contract)(sql, table.name).copy()


@per_contract
def _kept(contract: Contract) -> Callable[[str, str], exp.Expr]:
    @lru_cache(maxsize=2048)
    def checked(sql: str, name: str) -> exp.Expr:
        table, tree = contract.table(name), exp.paren(_parsed(sql))
        if any(not each.parent_select for each in tree.find_all(exp.AggFunc, exp.Window)):
            raise Invalid("This is not a condition that can be read: {sql}", sql=sql)
        for column in list(tree.find_all(exp.Column)):
            _name_own(column, table)
        query = exp.select("1").from_(own_rows(table, contract)).where(tree, copy=False)
        passed: exp.Expr = resolved(query.sql(contract.dialect), contract).args["where"].this
        return passed.pop()

    return checked


def _name_own(column: exp.Column, table: Table) -> None:
    """The table's own columns may be written bare or in any case, with or without quotes."""
    qualifier = ".".join(part.name for part in column.parts[:-1]).lower()
    if not column.parent_select and qualifier in ("", table.name.lower(), table.relation.lower()):
        alike = (name for name in table.by_name if name.lower() == column.name.lower())
        name = column.name if column.name in table.by_name else next(alike, column.name)
        column.replace(exp.column(table.column(name).name, table.name, quoted=True))
