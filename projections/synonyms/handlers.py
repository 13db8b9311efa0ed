from __future__ import annotations

from collections.abc import Iterable

from adapters.postgres.database import Write
from domain.events import Envelope, Event
from domain.sources.proposals import SynonymAccepted, SynonymProposed, SynonymRejected
from projections.projection import Projection

SYNONYMS = Projection(
    "synonyms",
    """
    CREATE TABLE synonym_proposals (
        id text PRIMARY KEY, tenant text NOT NULL, source_id text NOT NULL, phrase text NOT NULL, means text NOT NULL,
        proposed timestamptz NOT NULL, waiting boolean NOT NULL DEFAULT true
    );
    CREATE INDEX ON synonym_proposals (tenant, source_id)
    """,
)


@SYNONYMS.on(SynonymProposed)
def proposed(event: SynonymProposed, at: Envelope) -> Iterable[Write]:
    if event.phrase:
        values = (at.subject, at.tenant, event.source_id, event.phrase, event.means, at.time)
        yield "INSERT INTO synonym_proposals VALUES (%s, %s, %s, %s, %s, %s)", values


@SYNONYMS.on(SynonymAccepted, SynonymRejected)
def decided(event: Event, at: Envelope) -> Iterable[Write]:
    yield "UPDATE synonym_proposals SET waiting = false WHERE id = %s", (at.subject,)
