"""A source's bench: questions made from its contract, and the test of a model's result against the known one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest

from domain.sources import formulas
from domain.sources.contract import Contract, Table, Use
from domain.sources.plan import Named
from domain.sources.result import Cell, Result, number_in
from domain.sources.routes import routes

_TABLES = 8
_NOT_RECORDED = ("carbon footprint", "astrological sign", "shoe size of the auditor")


def questions(contract: Contract) -> list[str]:
    """Of several kinds in turn. Only those that code can read have a known result."""
    tables = sorted((each for each in contract.tables if each.rows and not each.view), key=lambda each: -each.rows)[
        :_TABLES
    ]
    kinds = (_of_measures(contract, tables), _of_children(contract, tables), _of_columns(tables))
    return [each for each in chain.from_iterable(zip_longest(*kinds)) if each]


def unanswerable(contract: Contract) -> list[str]:
    return [f"{what} by {table.title}" for what, table in zip(_NOT_RECORDED, contract.tables * 3, strict=False)]


def _of_measures(contract: Contract, tables: list[Table]) -> Iterator[str]:
    for measure in contract.measures[:3]:
        figure, name = Named(measure.name), measure.name
        if date := formulas.date_of(figure, contract):
            yield f"{name} in {(contract.table(date.table).column(date.column or '').highest or '')[:4]}"
        for table in tables:
            if table.label and routes(contract).reaches_one(formulas.grains(figure, contract)[0], table.name):
                yield f"{name} by {table.title}"


def _of_children(contract: Contract, tables: list[Table]) -> Iterator[str]:
    for join in contract.joins:
        child, parent = contract.table(join.child), contract.table(join.parent)
        if child in tables and parent.label and not join.words:
            yield f"how many {parent.title} have more than 1 {child.title}"
            yield f"how many {parent.title} have no {child.title}"


def _of_columns(tables: list[Table]) -> Iterator[str]:
    for table in tables:
        yield f"how many {table.title}"
        for column in table.columns:
            if column.use in (Use.AMOUNT, Use.LEVEL):
                yield f"average {column.title} of {table.title}"
            elif column.use is Use.NAME and 1 < column.distinct <= 20 and column.distinct < table.rows:
                yield f"number of {table.title} by {table.title} {column.title}"


def same_figures(known: Result, found: Result) -> bool:
    """Whether the found rows hold the known rows' cells, in any order and beside any others."""

    def plain(cell: Cell) -> object:
        return f"{number:.4f}" if (number := number_in(cell)) is not None else str(cell)

    left = [Counter(map(plain, row)) for row in found.rows]
    for row in known.rows:
        if not (match := next((each for each in left if Counter(map(plain, row)) <= each), None)):
            return False
        left.remove(match)
    return known.total_rows == found.total_rows
