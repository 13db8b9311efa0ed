"""Things worked out from a contract once, and kept for as long as the contract is."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from domain.sources.contract import Contract

T = TypeVar("T")


def per_contract(derive: Callable[[Contract], T]) -> Callable[[Contract], T]:
    """Like `functools.cache`, without hashing a contract of a thousand tables on each call."""
    slot = f"{derive.__module__}.{derive.__qualname__}"

    @wraps(derive)
    def derived(contract: Contract) -> T:
        kept: dict[str, T] = vars(contract)
        if slot not in kept:
            kept[slot] = derive(contract)
        return kept[slot]

    return derived
