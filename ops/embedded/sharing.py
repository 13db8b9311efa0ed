"""One server for all the commands that run in a home at the same time."""

from __future__ import annotations

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from adapters.files import locked


@contextmanager
def shared(users_file: Path, start: Callable[[], None], stop: Callable[[], None]) -> Iterator[None]:
    """Hold a shared lock on `users_file` while using the server. The last holder to leave stops it.

    `start` must do nothing when the server runs already, which is also how an orphan is adopted.
    """
    control = users_file.with_suffix(".control")
    with users_file.open("a") as users:
        try:
            with locked(control):
                fcntl.flock(users, fcntl.LOCK_SH)
                start()
            yield
        finally:
            with locked(control):
                with suppress(BlockingIOError):
                    fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    stop()
                fcntl.flock(users, fcntl.LOCK_UN)
