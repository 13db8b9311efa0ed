"""What one grant lets one person read of a source."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from domain.sources.contract import Table


class Limits(Struct, frozen=True, omit_defaults=True):
    """It travels with answers, so it names only what may be read.

    With no `tables` it gives every table and no view. `columns` has an entry for each table that loses some.
    Each of `filters` is a table and its condition, with the person's attributes already in it as literals.
    """

    tables: tuple[str, ...] | None = None
    columns: tuple[tuple[str, tuple[str, ...]], ...] = ()
    filters: tuple[tuple[str, str], ...] = ()

    def columns_of(self, table: Table) -> tuple[str, ...]:
        given = not table.view if self.tables is None else table.name in self.tables
        return dict(self.columns).get(table.name, tuple(table.by_name)) if given else ()

    def covers(self, other: Limits) -> bool:
        """True only where that is plain: two filters that differ are never taken to imply one another."""
        if self.tables is None or other.tables is None:
            tables = self.tables == other.tables
        else:
            tables = {*other.tables} <= {*self.tables}
        theirs = dict(other.columns)
        columns = all(name in theirs and {*theirs[name]} <= {*own} for name, own in self.columns)
        return tables and columns and {*self.filters} <= {*other.filters}


def cover(mine: Sequence[Limits], theirs: Sequence[Limits]) -> bool:
    """Whether one set of grants gives all that another does. No limits at all mean the whole source."""
    return not mine or (bool(theirs) and all(any(own.covers(each) for own in mine) for each in theirs))
