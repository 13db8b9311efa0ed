"""One clause of an owner's definitions, and what rules need to read it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from domain.sources.contract import Contract
from domain.sources.drafting.probe import Probe
from domain.sources.plan import Plan


class NotUnderstood(Exception):
    """The clause defines these words, but not in a way that can be executed."""


@dataclass(frozen=True)
class Clause:
    text: str
    contract: Contract
    probe: Probe

    def shaped(self, shape: str, text: str | None = None) -> Iterator[re.Match[str]]:
        return self.probe.languages.matches(shape, self.text if text is None else text)

    @property
    def computes(self) -> bool:
        """Whether it gives a formula, and does not only list figures in brackets."""
        return any(self.shaped("computed", re.sub(r" \([^()]*\)", "", self.text)))

    def plan(self, text: str) -> Plan | None:
        return self.probe.plan(text, self.contract)

    def bare(self, words: str) -> str:
        """In lower case, and without an article or quotes."""
        return next(self.shaped("article", words.strip(" '\"“”")))["rest"].lower()

    def names(self, found: re.Match[str]) -> tuple[str, ...]:
        """The words that a clause defines, with those in brackets after them."""
        listed = re.split(r",|/| or | o ", f"{found['name']},{found.groupdict().get('also') or ''}")
        bare = map(self.bare, listed)
        names = tuple(dict.fromkeys(each for each in bare if each and len(each.split()) <= 5))
        return () if any(self.shaped("no_name", found["name"])) else names


def without(contract: Contract, words: Sequence[str]) -> Contract:
    """A word has one meaning, so a new definition replaces whatever the words meant before."""
    return replace(
        contract,
        measures=tuple(each for each in contract.measures if each.name not in words),
        conditions=tuple(each for each in contract.conditions if each.name not in words),
        synonyms=tuple(each for each in contract.synonyms if each.phrase not in words),
        unclear=tuple(each for each in contract.unclear if not set(each.words) & set(words)),
    )
