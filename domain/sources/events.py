"""A source's life: added, given a contract, approved."""

from __future__ import annotations

from msgspec import Struct

from domain.errors import Conflict
from domain.events import Event, Stream
from domain.sources.contract import Contract


class SourceAdded(Event, frozen=True, tag="source.added"):
    """`location` has no credentials. The whole URL is in the vault."""

    name: str
    location: str


class ContractDrafted(Event, frozen=True, tag="source.contract_drafted"):
    """A contract's version is the version of this event in the source's stream."""

    personal = ("contract",)

    contract: Contract | None = None


class ContractApproved(Event, frozen=True, tag="source.contract_approved"):
    version: int


STREAM: Stream[None] = Stream("source")


class SourceRef(Struct, frozen=True):
    """A source under one version of its contract."""

    id: str
    name: str
    version: int


def approve(version: int, latest: int, approved: int | None) -> list[Event]:
    if version != latest:
        raise Conflict("The latest draft is version {latest}, not {version}.", latest=latest, version=version)
    return [] if version == approved else [ContractApproved(version)]
