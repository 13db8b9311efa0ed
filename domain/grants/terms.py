"""From a grant's terms, as an admin wrote them, to the limits on one person."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial

from msgspec.structs import replace

from domain.errors import Invalid, Refused
from domain.grants.conditions import attribute_names, bound, condition
from domain.grants.events import Terms
from domain.grants.limits import Limits
from domain.sources.contract import Contract, Table
from domain.sources.derived import per_contract


def checked(terms: Terms, contract: Contract) -> Terms:
    """The terms in the contract's own spelling. Refused if they name anything that it lacks."""
    tables = None if terms.tables is None else sorted({_table(name, contract).name for name in terms.tables})
    hidden = sorted({".".join(_column(name, contract)) for name in terms.hidden_columns})
    filters = {_table(name, contract).name: sql.strip() for name, sql in terms.row_filters}
    if tables == []:
        raise Invalid("A grant must give at least one table.")
    if len(filters) < len(terms.row_filters):
        raise Invalid("A table can have only one row filter in a grant.")
    for name, sql in filters.items():
        condition(bound(sql, dict.fromkeys(attribute_names(sql), ("0",))), contract.table(name), contract)
    for name in {*(tables or ()), *filters}:
        _check_view(contract.table(name), tables or (), filters)
    for name in tables or ():
        _check_view_columns(contract.table(name), {_column(each, contract)[0] for each in hidden})
    return Terms(None if tables is None else tuple(tables), tuple(hidden), tuple(sorted(filters.items())))


def _check_view(table: Table, tables: Sequence[str], filters: Mapping[str, str]) -> None:
    """A view may show any table's rows, and the contract does not say which."""
    if table.view and filters and not (table.name in tables and table.name in filters):
        raise Refused(
            "{name} is a view. Beside row filters, it must be listed among the tables and have a filter of its own.",
            name=table.name,
        )


def _check_view_columns(table: Table, narrowed: set[str]) -> None:
    """A view may show any table's column under another name, or compute with it."""
    if table.view and narrowed - {table.name}:
        raise Refused(
            "{name} is a view, and may show a hidden column under another name. Give it in a grant of its own.",
            name=table.name,
        )


def limits_of(terms: Terms, contract: Contract, attributes: Mapping[str, Sequence[str]]) -> Limits:
    """Raises if the contract has lost something that the terms name: it may only have been renamed."""
    limits = _kept(contract)(terms)
    return replace(limits, filters=tuple((name, bound(sql, attributes)) for name, sql in limits.filters))


@per_contract
def _kept(contract: Contract) -> Callable[[Terms], Limits]:
    return lru_cache(maxsize=1024)(partial(_unbound, contract=contract))


def _unbound(terms: Terms, contract: Contract) -> Limits:
    """All that is the same for everyone who holds the grant."""
    terms = checked(terms, contract)
    hidden = {_column(name, contract) for name in terms.hidden_columns}
    columns = [
        (name, tuple(column for column in contract.table(name).by_name if (name, column) not in hidden))
        for name in sorted({table for table, _ in hidden})
        if terms.tables is None or name in terms.tables
    ]
    return Limits(terms.tables, tuple(columns), terms.row_filters)


def _table(name: str, contract: Contract) -> Table:
    qualified = {f"{table.schema}.{table.relation}": table for table in contract.tables}
    known = qualified | contract.by_name
    if found := _spelt(name.strip(), known):
        return known[found]
    raise Invalid("The source has no table called {name}.", name=name)


def _column(name: str, contract: Contract) -> tuple[str, str]:
    """Either name may hold a dot, so each dot is tried."""
    for place in (index for index, letter in enumerate(name) if letter == "."):
        try:
            table = _table(name[:place], contract)
        except Invalid:
            continue
        if column := _spelt(name[place + 1 :].strip(), table.by_name):
            return table.name, column
    raise Invalid("The source has no column {name}. Write it as table.column.", name=name)


def _spelt(name: str, known: Iterable[str]) -> str | None:
    alike = [each for each in known if each.lower() == name.lower()]
    return name if name in alike else alike[0] if len(alike) == 1 else None
