"""Chores that a serving process repeats."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from adapters.telemetry import logger, presentable


@contextmanager
def repeating(chores: Mapping[Callable[[], None], float]) -> Iterator[None]:
    """Run each chore now, and then every so many seconds. One that fails is tried again next time."""
    stopped = threading.Event()

    def serve() -> None:
        due = dict.fromkeys(chores, 0.0)
        while not stopped.wait(max(0, min(due.values()) - time.monotonic())):
            chore = min(due, key=due.__getitem__)
            due[chore] = time.monotonic() + chores[chore]
            try:
                chore()
            except Exception as error:
                logger.error("chore failed", cause=str(presentable(error)))
                due[chore] += 5

    thread = threading.Thread(target=serve, name="upkeep", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
