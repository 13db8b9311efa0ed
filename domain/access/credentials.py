"""Secrets that stand for a person: API tokens, browser sessions and one-time links."""

from __future__ import annotations

import hashlib
from datetime import datetime
from enum import StrEnum, auto

from msgspec import Struct

from domain.errors import Unauthenticated
from domain.events import Event, Stream


class Kind(StrEnum):
    TOKEN = auto()
    SESSION = auto()
    LINK = auto()


class CredentialIssued(Event, frozen=True, tag="credential.issued"):
    personal = ("name",)

    kind: Kind
    user_id: str
    digest: str
    expires: datetime | None
    name: str = ""


class CredentialRevoked(Event, frozen=True, tag="credential.revoked"):
    pass


class LinkUsed(Event, frozen=True, tag="credential.link_used"):
    pass


class Credential(Struct, frozen=True):
    user_id: str
    live: bool = True


def evolve(state: Credential | None, event: Event) -> Credential | None:
    if isinstance(event, CredentialIssued):
        return Credential(event.user_id)
    return state and Credential(state.user_id, live=False)


STREAM = Stream("credential", evolve)


def digest(secret: str) -> str:
    """Secrets are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def revoke(credential: Credential) -> list[Event]:
    return [CredentialRevoked()] if credential.live else []


def use_link(credential: Credential) -> list[Event]:
    if not credential.live:
        raise Unauthenticated("This link has expired or was already used. Ask for a new one.")
    return [LinkUsed()]
