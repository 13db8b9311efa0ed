"""Progress, on standard error."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import rich.progress
from rich.console import Console

T = TypeVar("T")
console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def working(description: str) -> Iterator[None]:
    with console.status(description):
        yield
    console.print(f"✓ {description}")


def track(items: Iterable[T], description: str) -> Iterable[T]:
    return rich.progress.track(items, description, console=console)
