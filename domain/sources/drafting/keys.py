"""Keys and joins that a database does not declare: proposed by names, and accepted only if the data agrees."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from domain.errors import Refused
from domain.language import Languages
from domain.sources.contract import Column, Contract, Join, Kind, Table, Use
from domain.sources.drafting.profile import SAMPLED_ROWS, Ask, relation

_LEAST_MATCHED = 0.5
End = tuple[Table, Column]


class KeyFinder:
    def __init__(self, contract: Contract, languages: Languages, ask: Ask) -> None:
        self._contract = contract
        self._languages = languages
        self._ask = ask

    def with_keys_and_joins(self) -> Contract:
        tables = [table for table in self._contract.tables if not table.view]
        pointing = {(join.child, name) for join in self._contract.joins for name in join.child_columns}
        owners, declaring = self._owners(tables), {name for name, _ in pointing}
        joins = [
            Join(table.name, (column.name,), parent.name, (key.name,), inferred=True)
            for table in tables
            for column in table.columns
            if (table.name, column.name) not in pointing and (self._says(column, "key") or table.name not in declaring)
            for parent, key in self._parent_of(table, column, owners)
            if self._matches(table, column, parent, key)
        ]
        keys = {table.name: column.name for table, column in owners.values()}
        keyed = [
            replace(each, key=each.key or ((keys[each.name],) if each.name in keys else ()))
            for each in self._contract.tables
        ]
        contract = replace(self._contract, tables=tuple(keyed))
        return replace(contract, joins=tuple(_with_cardinality(join, contract) for join in (*contract.joins, *joins)))

    def _owners(self, tables: list[Table]) -> dict[frozenset[str], End]:
        """For each thing that a column can identify, such as "customer", the table and column that it is the key of."""
        claims: dict[frozenset[str], list[tuple[bool, End]]] = defaultdict(list)
        titles = {self._stems(table.title) for table in tables}
        for table in tables:
            own = self._stems(table.title)
            for column in sorted(table.columns, key=lambda each: not self._says(each, "key")):
                said = self._thing(column)
                declared = table.key == (column.name,)
                if (declared or (not table.key and self._identifies(column))) and (
                    declared or self._unique(table, column)
                ):
                    named = said == own or (said <= own and said not in titles)
                    claims[own if named else said].append((named, (table, column)))
                    if named:
                        break
        # Where several tables hold each value once, the one named for the thing owns it.
        chosen = {
            thing: [end for named, end in found if named] or [end for _, end in found]
            for thing, found in claims.items()
        }
        owners = {thing: ends[0] for thing, ends in chosen.items() if len(ends) == 1}
        return owners | {
            self._thing(column): (table, column)
            for table, column in owners.values()
            if self._thing(column) and self._thing(column) not in owners
        }

    def _parent_of(self, table: Table, column: Column, owners: dict[frozenset[str], End]) -> Iterator[End]:
        """The owner of what the column's name ends with: `billing_customer_id` points at a customer."""
        words = self._words(column)
        for start in range(len(words)) if self._identifies(column) else ():
            parent, key = owners.get(self._stems(" ".join(words[start:])), (table, column))
            alike = self._says(key, "key") == self._says(column, "key") or table.key != parent.key == (key.name,)
            if (parent, key) != (table, column) and alike and (key.kind is Kind.TEXT) == (column.kind is Kind.TEXT):
                yield parent, key
                return

    def _identifies(self, column: Column) -> bool:
        named = column.kind is Kind.TEXT and self._says(column, "label")
        return column.use is not Use.SECRET and not column.kind.is_time and (named or self._says(column, "key"))

    def _says(self, column: Column, what: str) -> bool:
        words = column.title.split()
        return self._languages.says(words[-1:], what) or (what == "key" and words[0] in ("id", "cod", "codice"))

    def _words(self, column: Column) -> list[str]:
        says = self._languages.says
        return [word for word in column.title.split() if not (says([word], "key") or says([word], "label"))]

    def _thing(self, column: Column) -> frozenset[str]:
        return self._stems(" ".join(self._words(column)))

    def _stems(self, title: str) -> frozenset[str]:
        return frozenset(map(self._languages.root, title.split()))

    def _unique(self, table: Table, column: Column) -> bool:
        if column.has_nulls or not column.distinct or column.distinct < min(table.rows, SAMPLED_ROWS):
            return False
        counts = exp.select(exp.Count(this=exp.Star()), _distinct(column)).from_(relation(table))
        return table.rows < SAMPLED_ROWS or self._share(counts) == 1

    def _matches(self, table: Table, column: Column, parent: Table, key: Column) -> bool:
        value = exp.column(column.name, quoted=True)
        sample = exp.select(value).from_(relation(table)).where(value.is_(exp.null()).not_()).limit(SAMPLED_ROWS)
        keys = exp.select(exp.column(key.name, "p", quoted=True)).from_(relation(parent).as_("p"))
        matched = exp.Count(this=exp.case().when(exp.column(column.name, "c", quoted=True).isin(query=keys), "1"))
        return (
            self._share(exp.select(exp.Count(this=exp.Star()), matched).from_(sample.subquery("c"))) >= _LEAST_MATCHED
        )

    def _share(self, counts: exp.Select) -> float:
        """The second count over the first."""
        try:
            whole, part = (int(str(cell)) for cell in self._ask(counts)[0])
        except Refused:
            return 0
        return part / whole if whole else 0


def _distinct(column: Column) -> exp.Count:
    return exp.Count(this=exp.Distinct(expressions=[exp.column(column.name, quoted=True)]))


def _with_cardinality(join: Join, contract: Contract) -> Join:
    """One to one only where the child's key says so. Data that merely happens to be unique may not stay so."""
    return replace(join, one_to_one=set(contract.table(join.child).key) == set(join.child_columns))
