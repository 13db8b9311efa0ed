"""One writer: jobs queue, run one after another under the log's lock, and commit together."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from adapters.postgres.batch import Batch
from adapters.postgres.database import Database, translated_errors
from adapters.postgres.log import Log
from domain.errors import Unavailable

T = TypeVar("T")
_Queued = tuple[Callable[[Batch], Any], Future[Any]]
_LARGEST_GROUP = 128


class Writer:
    def __init__(self, database: Database, log: Log) -> None:
        self._database = database
        self._log = log
        self._queue: queue.Queue[_Queued | None] = queue.Queue()
        self._closed = False
        self._closing = threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="writer", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[Batch], T]) -> Future[T]:
        """The future resolves once the job's writes are on disk. A job that raises spoils no other."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        with self._closing:  # a job queued behind the end would never be answered
            if self._closed:
                raise Unavailable("The brain is shutting down. Try again in a moment.")
            self._queue.put((job, future))
        return future

    def close(self) -> None:
        with self._closing:
            self._closed = True
            self._queue.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while True:
            taken = [self._queue.get()]
            taken += [self._queue.get() for _ in range(min(self._queue.qsize(), _LARGEST_GROUP - 1))]
            if group := [queued for queued in taken if queued]:
                self._commit(group)
            if None in taken:
                return

    def _commit(self, group: list[_Queued]) -> None:
        try:
            with self._database.transaction() as sql:
                batch = Batch(self._log, sql)
                replies = [_attempt(batch, job, future) for job, future in group]
                batch.flush()
        except Exception as error:
            replies = [partial(future.set_exception, error) for _, future in group]
        for reply in replies:
            reply()


def _attempt(batch: Batch, job: Callable[[Batch], T], future: Future[T]) -> Callable[[], None]:
    try:
        with translated_errors(), batch.savepoint():
            result = job(batch)
    except Exception as error:
        return partial(future.set_exception, error)
    return partial(future.set_result, result)
