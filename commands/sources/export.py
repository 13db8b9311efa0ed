"""All the rows of a result, as a file."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator

from adapters import spreadsheets
from commands.call import Call
from commands.operation import Download
from commands.sources.executor import Executor
from domain.chat.answer import ExportFormat
from domain.sources.result import Cell, Result, cell

_SECONDS = 600
_BATCH = 5000


def exported(call: Call, executor: Executor, shown: Result, form: ExportFormat, name: str) -> tuple[Download, int]:
    """Read the result again. Gives the file, and how many rows it holds."""
    # Written whole before any of it is sent, so that a failure is an error and never a short file.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with executor.open(shown.again, _SECONDS) as (_, rows):

        def cells() -> Iterator[list[Cell]]:
            while batch := rows.fetch(_BATCH):
                yield from ([*map(cell, row)] for row in batch)

        count = spreadsheets.WRITERS[form](file, shown, cells(), call.voice)
    file.seek(0)
    return Download(f"{name}.{form}", spreadsheets.MEDIA_TYPES[form], file), count
