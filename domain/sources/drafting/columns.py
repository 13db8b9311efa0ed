"""Finding the column that a definition means."""

from __future__ import annotations

import re

from sqlglot import exp

from domain.errors import Refused
from domain.language import Languages, phrase
from domain.sources.contract import Contract, Use
from domain.sources.routes import routes


class ColumnResolver:
    def __init__(self, contract: Contract, languages: Languages, hints: str) -> None:
        """A table that `hints` mention wins among those that have a column of the same name."""
        self._contract = contract
        self._languages = languages
        self._hinted = [
            each.name for each in contract.tables if re.search(rf"\b{re.escape(each.relation)}\b", hints, re.I)
        ]

    def named(self, words: str) -> exp.Column | None:
        """`table.column`, "the product's cost" or "unit price", if some table has such a column."""
        table, _, name = re.sub(r"['’]s ", ".", words).replace('"', "").rpartition(".")
        column = exp.column(name, table or None, quoted=True)
        return column if self._candidates(column) else None

    def any_row(self, table_name: str = "") -> exp.Column:
        """A column that counts a table's rows."""
        table = self._contract.table(table_name or next(iter(self._hinted), ""))
        certain = [
            *table.key,
            *(each.name for each in table.columns if not each.has_nulls and each.use is not Use.SECRET),
        ]
        return exp.column(next(iter(certain), table.columns[0].name), table.name)

    def resolved(self, tree: exp.Expr) -> exp.Expr:
        """Give each column its table: the one named, or the one that most of the other columns could share."""
        holder = exp.paren(tree, copy=False)
        options = [(column, self._candidates(column)) for column in holder.find_all(exp.Column)]
        sure = [found[0][0] for _, found in options if len(found) == 1]

        def fit(table: str) -> tuple[bool, int, bool, bool]:
            near = bool(sure) and routes(self._contract).reaches_one(sure[0], table)
            return sure[:1] == [table], sum(table in dict(each) for _, each in options), table in self._hinted, near

        for column, found in options:
            best = [each for each in found if fit(each[0]) == max(fit(table) for table, _ in found)]
            if len(best) != 1:
                raise Refused("There is no column {name} that you can read.", name=column.sql())
            column.replace(exp.column(best[0][1], best[0][0]))
        resolved: exp.Expr = holder.this.pop()
        return resolved

    def _candidates(self, column: exp.Column) -> list[tuple[str, str]]:
        tables = [
            table
            for table in self._contract.tables
            if (
                any(self._same(column.table, name) for name in (table.relation, *table.words))
                if column.table
                else not table.view
            )
        ]
        return [
            (table.name, each.name)
            for table in tables
            for each in table.columns
            if any(self._same(column.name, name) for name in (each.name, *each.words, f"{table.title} {each.title}"))
        ]

    def _same(self, said: str, name: str) -> bool:
        articles = self._languages.listed("article")
        first, second = (
            [self._languages.root(word) for word in phrase(text) if word not in articles] for text in (said, name)
        )
        return bool(first) and first == second
