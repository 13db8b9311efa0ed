"""Adding plain-language definitions to a contract that is already drafted."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from domain.language import Languages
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
    # Drafting reads definitions before it derives measures, whose words would be mistaken for those of the columns.
    derived = with_discount_measures(replace(before, measures=before.measures[:1]), drafter.languages).measures[1:]
    afresh = drafter.define(_without(before, derived), definitions)
    clearest = min(afresh, _without(after, derived), key=lambda each: len(each.unclear))
    return _derived_again(clearest, drafter.languages)


def _first_measure(contract: Contract) -> list[tuple[Measure, set[str]]]:
    """With the conditions that hold for it unasked."""
    return [
        (first, {each.name for each in contract.conditions if first.name in each.default_for})
        for first in contract.measures[:1]
    ]


def _without(contract: Contract, measures: Sequence[Measure]) -> Contract:
    return replace(contract, measures=tuple(each for each in contract.measures if each not in measures))


def _derived_again(contract: Contract, languages: Languages) -> Contract:
    contract = with_discount_measures(contract, languages)
    known = {EVERY_FIGURE, *(each.name for each in contract.measures)}
    conditions = tuple(
        replace(each, default_for=tuple(name for name in dict.fromkeys(each.default_for) if name in known))
        for each in contract.conditions
    )
    return replace(contract, conditions=conditions)
