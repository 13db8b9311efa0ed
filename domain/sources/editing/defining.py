"""Adding plain-language definitions to a contract that is already drafted."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from domain.sources.contract import Condition, Contract, Measure
from domain.sources.drafting.defaults import with_discount_measures
from domain.sources.drafting.draft import Drafter


def defined(drafter: Drafter, before: Contract, definitions: Sequence[str]) -> Contract:
    """As if they had been given when it was drafted: the measures derived from the first one follow it.

    One that the owner has edited is no longer derived, and stays as it is.
    """
    after = drafter.define(before, definitions)
    if _first_measure(after) == _first_measure(before):
        return _with_earlier_defaults(after, before)
    # Drafting reads definitions before it derives measures, whose words would be mistaken for those of the columns.
    derived = with_discount_measures(replace(before, measures=before.measures[:1]), drafter.languages).measures[1:]
    afresh = drafter.define(_without(before, derived), definitions)
    clearest = min(afresh, _without(after, derived), key=lambda each: len(each.unclear))
    after = with_discount_measures(clearest, drafter.languages)
    gone = {each.name for each in derived} - {each.name for each in after.measures}
    return _with_earlier_defaults(after, before, gone)


def _first_measure(contract: Contract) -> list[tuple[Measure, set[str]]]:
    """With the conditions that hold for it unasked."""
    return [
        (first, {each.name for each in contract.conditions if first.name in each.default_for})
        for first in contract.measures[:1]
    ]


def _without(contract: Contract, measures: Sequence[Measure]) -> Contract:
    return replace(contract, measures=tuple(each for each in contract.measures if each not in measures))


def _with_earlier_defaults(after: Contract, before: Contract, gone: Collection[str] = ()) -> Contract:
    """A condition that is defined again still holds unasked where it did, but for the measures that are `gone`."""
    earlier = {each.name: each.default_for for each in before.conditions}

    def kept(condition: Condition) -> Condition:
        names = dict.fromkeys((*earlier.get(condition.name, ()), *condition.default_for))
        return replace(condition, default_for=tuple(name for name in names if name not in gone))

    return replace(after, conditions=tuple(map(kept, after.conditions)))
