"""Which read models there are, and when each is written."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.postgres.database import Sql
from domain.events import Recorded
from projections.chat.handlers import CHAT
from projections.company.handlers import COMPANY
from projections.people.handlers import PEOPLE
from projections.projection import Projection
from projections.sources.handlers import SOURCES
from projections.usage.handlers import USAGE

INLINE = (PEOPLE, COMPANY, SOURCES, CHAT)  # commit with their events
FOLLOWING = (USAGE,)  # catch up afterwards, from a checkpoint


def project(sql: Sql, projections: Sequence[Projection], batch: Sequence[Recorded]) -> None:
    sql.execute_all(write for projection in projections for write in projection.writes(batch))
