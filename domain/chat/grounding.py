"""Checking that a model's text holds no figure of its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import ROUND_HALF_UP, Decimal

from domain.sources.reading.tokens import number
from domain.sources.result import Result, number_in

_NUMERAL = re.compile(r"\d+(?:[.,]\d+)*")
_LIST_MARK = re.compile(r"(?m)^\s*\d+[.)]\s")


def is_grounded(
    text: str, results: Sequence[Result], said: Iterable[str], decimal_mark: str, number_words: Iterable[str]
) -> bool:
    """Whether each number in the text is a cell, perhaps rounded, or a row count, or stands in one of `said`."""
    cells = [cell for result in results for row in result.rows for cell in row]
    known = {
        abs(value)
        for cell in (*cells, *(each.total_rows for each in results))
        if (value := number_in(cell)) is not None
    }
    sources = " ".join([*said, *(cell for cell in cells if isinstance(cell, str) and number_in(cell) is None)]).lower()
    quoted = set(_NUMERAL.findall(sources))
    spelt = set(re.findall(r"\w+", text.lower())) & set(number_words) - set(re.findall(r"\w+", sources))
    numerals = set(_NUMERAL.findall(_LIST_MARK.sub("", text))) - quoted
    return not spelt and all(_is_one_of(number(numeral, decimal_mark), known) for numeral in numerals)


def _is_one_of(written: Decimal | None, known: set[Decimal]) -> bool:
    if written is None:
        return False
    places = -int(written.as_tuple().exponent)
    return any(value.scaleb(places).to_integral_value(ROUND_HALF_UP) == written.scaleb(places) for value in known)
