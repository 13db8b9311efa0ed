from __future__ import annotations

from collections.abc import Iterable

from adapters.postgres.database import Write
from domain.chat.events import TurnEnded
from domain.events import Envelope
from projections.projection import Projection

USAGE = Projection(
    "usage",
    "CREATE TABLE usage (tenant text, day date, status text, turns integer, PRIMARY KEY (tenant, day, status))",
    inline=False,
)


@USAGE.on(TurnEnded)
def ended(event: TurnEnded, at: Envelope) -> Iterable[Write]:
    statement = """INSERT INTO usage VALUES (%s, %s, %s, 1)
        ON CONFLICT (tenant, day, status) DO UPDATE SET turns = usage.turns + 1"""
    yield statement, (at.tenant, at.time.date(), event.status)
