"""Small, safe repairs to SQL that a model wrote. None adds, drops or swaps a filter or a measure."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from domain.errors import Invalid, Refused
from domain.sources.contract import Contract, Use
from domain.sources.routes import routes

# The real spellings of a text in a column, by the column's name. It raises if there is no such value.
Spellings = Callable[[str, str], tuple[str, ...]]


def patched(sql: str, contract: Contract, spellings: Spellings) -> tuple[str, list[str]]:
    """The SQL, and a line for each repair made."""
    try:
        (tree,) = (each for each in sqlglot.parse(sql, dialect=contract.dialect) if each)
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):
        raise Invalid("Only a single SELECT statement can be run.") from None
    made = [*_names(tree, contract), *_values(tree, contract, spellings), *_divisions(tree, contract)]
    _refuse_repeated_rows(tree, contract)
    return tree.sql(contract.dialect), list(dict.fromkeys(made))


def _names(tree: exp.Expr, contract: Contract) -> Iterator[str]:
    real = {name for table in contract.tables for name in (table.relation, *table.by_name)}
    by_case = {name.lower(): name for name in real}
    for identifier in tree.find_all(exp.Identifier):
        name = identifier.name if identifier.name in real else by_case.get(identifier.name.lower())
        if name and (name != identifier.name or (name != name.lower() and not identifier.quoted)):
            yield f'{identifier.name} → "{name}"'
            identifier.replace(exp.to_identifier(name, quoted=True))


def _values(tree: exp.Expr, contract: Contract, spellings: Spellings) -> Iterator[str]:
    searched = {each.name for table in contract.tables for each in table.columns if each.use is Use.NAME}
    for literal in list(tree.find_all(exp.Literal)):
        test = literal.parent
        if (
            literal.is_string
            and isinstance(test, exp.EQ | exp.NEQ | exp.In)
            and isinstance(test.this, exp.Column)
            and test.this.name in searched
        ):
            real = spellings(test.this.name, literal.name)
            if literal.name not in real:
                yield f"'{literal.name}' → '{real[0]}'"
                literal.replace(exp.Literal.string(real[0]))


def _divisions(tree: exp.Expr, contract: Contract) -> Iterator[str]:
    """A count over a count would be cut to a whole number."""
    for division in list(tree.find_all(exp.Div)):
        if division.args.get("typed") and division.this.find(exp.Count, exp.Sum) and not division.this.find(exp.Cast):
            yield f"{division.this.sql(contract.dialect)} / → * 1.0 /"
            division.set("this", division.this * exp.Literal.number("1.0"))


def _refuse_repeated_rows(tree: exp.Expr, contract: Contract) -> None:
    """A sum over one table is multiplied by any join to a table that has several rows for each of its own."""
    by_relation = {table.relation: table for table in contract.tables}
    for scope in traverse_scope(tree):
        joined = {
            alias: by_relation[source.name]
            for alias, (_, source) in scope.selected_sources.items()
            if isinstance(source, exp.Table) and source.name in by_relation
        }
        for aggregate in scope.find_all(exp.Sum, exp.Avg):
            read = [
                table.name
                for each in aggregate.find_all(exp.Column)
                for alias, table in joined.items()
                if each.table in ("", alias) and each.name in table.by_name
            ]
            grain = routes(contract).finest(read)
            related = [
                each.name
                for each in joined.values()
                if grain and routes(contract).distance(grain, each.name) < float("inf")
            ]
            if grain and (repeating := [each for each in related if not routes(contract).reaches_one(grain, each)]):
                raise Refused(
                    "Joining {other} repeats the rows of {table}, so its sum would be too large.",
                    other=repeating[0],
                    table=grain,
                )
