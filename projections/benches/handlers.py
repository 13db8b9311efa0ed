from __future__ import annotations

from collections.abc import Iterable

from adapters.postgres.database import Write
from domain.events import Envelope
from domain.sources.trust import ModelBenched
from projections.projection import Projection

BENCHES = Projection(
    "benches",
    """
    CREATE TABLE benches (
        tenant text NOT NULL, source_id text, model text, freedom integer, PRIMARY KEY (source_id, model)
    )
    """,
)


@BENCHES.on(ModelBenched)
def benched(event: ModelBenched, at: Envelope) -> Iterable[Write]:
    statement = """INSERT INTO benches VALUES (%s, %s, %s, %s)
        ON CONFLICT (source_id, model) DO UPDATE SET freedom = excluded.freedom"""
    yield statement, (at.tenant, at.subject, event.model, event.freedom.value)
