"""From identifiers to the words that people would use."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from msgspec.structs import replace

from domain.language import Languages, fold
from domain.sources.contract import Contract, Table

_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_SHORT_WORDS = frozenset(
    {
        "id",
        "no",
        "at",
        "on",
        "in",
        "is",
        "of",
        "to",
        "by",
        "ip",
        "tax",
        "fee",
        "key",
        "day",
        "end",
        "net",
        "job",
        "low",
        "age",
        "per",
        "max",
        "min",
        "url",
        "api",
        "zip",
        "sub",
        "buy",
    }
)


class Namer:
    """`ranks` is a dictionary with each word's place by frequency. It splits names that were run together."""

    def __init__(self, languages: Languages, ranks: Mapping[str, int]) -> None:
        self._languages = languages
        own = {word for group in languages.groups for each in group for word in each} | languages.abbreviations.keys()
        self._ranks = {word: rank for word, rank in ranks.items() if len(word) > 3} | dict.fromkeys(
            own | _SHORT_WORDS, 500
        )

    def named(self, contract: Contract) -> Contract:
        prefix = self._tag([table.relation for table in contract.tables if not table.view])
        return replace(contract, tables=tuple(self._table(table, prefix) for table in contract.tables))

    def words(self, identifier: str) -> list[str]:
        pieces = [piece for part in _PARTS.findall(identifier) for piece in self._split(fold(part))]
        return [self._languages.abbreviations.get(piece, piece) for piece in pieces]

    def _table(self, table: Table, prefix: str) -> Table:
        tag = self._tag([column.name for column in table.columns], prefix)
        columns = [replace(column, words=self._phrases(column.name, tag)) for column in table.columns]
        return replace(table, words=self._phrases(table.relation, prefix), columns=tuple(columns))

    def _phrases(self, identifier: str, prefix: str) -> tuple[str, ...]:
        return (" ".join(self.words(identifier.removeprefix(prefix))) or identifier,)

    def _tag(self, names: Sequence[str], known: str = "") -> str:
        """A start that all the names share and that is no word, such as `tbl`."""
        alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        shared = "".join(letters[0] for letters in alike) if len(names) > 2 else known
        shared = shared[: shared.rfind("_") + 1] or shared
        meaningless = len(shared) > 1 and shared not in names and (known or fold(shared.strip("_")) not in self._ranks)
        return shared if meaningless else ""

    def _split(self, run: str) -> list[str]:
        """The likeliest words that the letters are made of, or the letters as they are."""
        if self._rank(run) is not None or len(run) > 40 or self._languages.alike(self._languages.stems(run)):
            return [run]
        best: dict[int, tuple[float, list[str]]] = {0: (0, [])}
        for end in range(2, len(run) + 1):
            ways = [
                (best[start][0] + math.log(rank + 500), [*best[start][1], run[start:end]])
                for start in list(best)
                if (rank := self._rank(run[start:end])) is not None
            ]
            best |= {end: min(ways)} if ways else {}
        return best[len(run)][1] if len(run) in best else [run]

    def _rank(self, word: str) -> int | None:
        return self._ranks.get(word, self._ranks.get(word.removesuffix("s")) if len(word) > 4 else None)
