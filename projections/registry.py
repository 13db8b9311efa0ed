"""Which read models there are. A folder joins by making a `Projection` in its `handlers` module."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Sequence

import projections
from adapters.postgres.database import Sql
from domain.events import Recorded
from projections.projection import Projection

_FOLDERS = [each.name for each in pkgutil.iter_modules(projections.__path__, "projections.") if each.ispkg]
_VALUES = [value for folder in _FOLDERS for value in vars(importlib.import_module(f"{folder}.handlers")).values()]

INLINE = tuple(each for each in _VALUES if isinstance(each, Projection) and each.inline)
FOLLOWING = tuple(each for each in _VALUES if isinstance(each, Projection) and not each.inline)


def project(sql: Sql, which: Sequence[Projection], batch: Sequence[Recorded]) -> None:
    sql.execute_all(write for projection in which for write in projection.writes(batch))
