"""Turning an owner's plain-language definitions into measures."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from domain.language import Languages
from domain.sources.contract import Contract, Measure
from domain.sources.drafting.formula_words import FormulaReader

_DEFINES = re.compile(
    r"(?P<name>[^()=:]+?)\s*(?:\((?P<also>[^()]*)\))?\s*(?:=|:|\s(?:is|are|means|è|sono)\s)\s*(?P<body>.+)"
)


def with_definitions(contract: Contract, definitions: Sequence[str], languages: Languages) -> Contract:
    for line in definitions:
        for clause in line.split(";"):
            if found := _DEFINES.fullmatch(clause.strip()):
                reader = FormulaReader(contract, languages, clause)
                if formula := next(filter(None, map(reader.measure, _stretches(found["body"]))), None):
                    words = [
                        each.strip().lower()
                        for each in (found["name"], *(found["also"] or "").split(","))
                        if each.strip()
                    ]
                    measure = Measure(words[0], formula, tuple(words), definition=clause.strip())
                    contract = replace(contract, measures=(*contract.measures, measure))
    return replace(contract, glossary=tuple(definitions))


def _stretches(body: str) -> Iterator[str]:
    """The parts of a definition that could be its formula."""
    for part in reversed(body.split(":")):
        yield part
        yield from re.split(r",\s|\sfrom\s", part)[:1]
