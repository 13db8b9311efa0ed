"""Adding plain-language definitions to a contract that is already drafted."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from domain.sources.contract import EVERY_FIGURE, Contract, Measure
from domain.sources.drafting.defaults import with_discount_measures
from domain.sources.drafting.draft import Drafter


def defined(drafter: Drafter, before: Contract, definitions: Sequence[str]) -> Contract:
    """As if they had been given when it was drafted: the measures derived from the first one follow it.

    One that the owner has edited is no longer derived, and stays as it is.
    """
    after = drafter.define(before, definitions)
    if _first_measure(after) == _first_measure(before):
        return after
    derived = with_discount_measures(replace(before, measures=before.measures[:1]), drafter.languages).measures[1:]
    kept = tuple(each for each in after.measures if each not in derived)
    after = with_discount_measures(replace(after, measures=kept), drafter.languages)
    known = {EVERY_FIGURE, *(each.name for each in after.measures)}
    conditions = tuple(
        replace(each, default_for=tuple(name for name in dict.fromkeys(each.default_for) if name in known))
        for each in after.conditions
    )
    return replace(after, conditions=conditions)


def _first_measure(contract: Contract) -> list[tuple[Measure, set[str]]]:
    """With the conditions that hold for it unasked."""
    return [
        (first, {each.name for each in contract.conditions if first.name in each.default_for})
        for first in contract.measures[:1]
    ]
