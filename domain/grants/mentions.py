"""Whether a contract's prose speaks of something that its reader may not see."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from domain.sources.contract import Contract

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _plain(text: str) -> str:
    """The same for `CreditLimit`, `credit_limit` and "credit limits"."""
    return " ".join(word.casefold().removesuffix("s") or word for word in _WORD.findall(_HUMP.sub(" ", text)))


def _names(contract: Contract) -> Iterator[str]:
    for table in contract.tables:
        yield from (table.name, *table.words)
        for column in table.columns:
            yield from (column.name, f"{table.name}.{column.name}", *column.words)
            yield from column.samples if column.name in table.label else ()
    for each in contract.measures:
        yield from (each.name, *each.words)
    for named in contract.conditions:
        yield from named.words


class Unspoken:
    """The names that the `whole` contract has and the `shown` one lacks, samples of people's and firms' among them."""

    def __init__(self, whole: Contract, shown: Contract) -> None:
        self._phrases = {*map(_plain, _names(whole))} - {*map(_plain, _names(shown)), ""}
        self._longest = max((each.count(" ") + 1 for each in self._phrases), default=0)

    def within(self, text: str) -> bool:
        words = _plain(text).split()
        spans = ((start, start + size) for start in range(len(words)) for size in range(1, self._longest + 1))
        return any(" ".join(words[start:end]) in self._phrases for start, end in spans)

    def without(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(text for text in texts if not self.within(text))

    def or_nothing(self, text: str) -> str:
        return "" if self.within(text) else text
