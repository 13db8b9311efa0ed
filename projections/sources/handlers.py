from __future__ import annotations

from collections.abc import Iterable

from adapters.postgres.database import Write
from domain.events import Envelope
from domain.sources.events import ContractApproved, ContractDrafted, OwnerNamed, SourceAdded
from projections.projection import Projection

SOURCES = Projection(
    "sources",
    """
    CREATE TABLE sources (
        id text PRIMARY KEY, tenant text NOT NULL, name text NOT NULL, location text NOT NULL,
        latest integer NOT NULL DEFAULT 0, approved integer, owner text, UNIQUE (tenant, name)
    )
    """,
)


@SOURCES.on(SourceAdded)
def added(event: SourceAdded, at: Envelope) -> Iterable[Write]:
    yield "INSERT INTO sources VALUES (%s, %s, %s, %s)", (at.subject, at.tenant, event.name, event.location)


@SOURCES.on(ContractDrafted)
def drafted(event: ContractDrafted, at: Envelope) -> Iterable[Write]:
    yield "UPDATE sources SET latest = %s WHERE id = %s", (at.version, at.subject)


@SOURCES.on(ContractApproved)
def approved(event: ContractApproved, at: Envelope) -> Iterable[Write]:
    yield "UPDATE sources SET approved = %s WHERE id = %s", (event.version, at.subject)


@SOURCES.on(OwnerNamed)
def owner_named(event: OwnerNamed, at: Envelope) -> Iterable[Write]:
    yield "UPDATE sources SET owner = %s WHERE id = %s", (event.owner, at.subject)
