"""The names in a source's data, read through the guard as the asker, and kept for a short while."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import lru_cache

from commands.brain import languages
from commands.sources.executor import Executor
from domain.company import Calendar
from domain.errors import Refused
from domain.sources.compiler.statement import compile_plan
from domain.sources.events import SourceRef
from domain.sources.plan import Plan
from domain.sources.reading.names import NameIndex, searchable

_MOST_NAMES = 100_000
_KEPT_SECONDS = 300
_SECONDS_EACH = 10


class _Kept:
    index: NameIndex | None = None
    read = 0.0
    took = 0.0


@lru_cache(maxsize=256)
def _kept(source: SourceRef) -> _Kept:
    """The key holds all that limits what may be read, so people share an index only if they see the same rows."""
    return _Kept()


def name_index(executor: Executor, source: SourceRef, *, fresh: bool = False) -> NameIndex:
    kept = _kept(source)
    # Reading afresh takes at most a tenth of the time, however large the source and however many ask.
    if kept.index is None or time.monotonic() - kept.read > (10 * kept.took if fresh else _KEPT_SECONDS):
        started = time.monotonic()
        kept.index, kept.read = _read(executor), time.monotonic()
        kept.took = kept.read - started
    return kept.index


def _read(executor: Executor) -> NameIndex:
    names = {}
    for field in searchable(executor.contract):
        sql = compile_plan(Plan(by=(field,), subject=field.table), executor.contract, Calendar())
        with suppress(Refused), executor.open(sql, _SECONDS_EACH) as (_, rows):
            found = rows.fetch(_MOST_NAMES + 1)
            # From a part of the names, a near miss could be taken for the one meant.
            if len(found) <= _MOST_NAMES:
                names[field] = [row[0] for row in found if isinstance(row[0], str)]
    return NameIndex(names, languages())
