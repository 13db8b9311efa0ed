"""From a secret to an actor, and issuing such secrets."""

from __future__ import annotations

import secrets
from datetime import timedelta

from msgspec import Struct

from commands.brain import Brain
from commands.unit import Unit, new_id
from domain.access import credentials
from domain.access.actor import ROLE_PERMISSIONS, Actor
from domain.access.credentials import CredentialIssued, Kind
from domain.errors import Unauthenticated
from projections.people import queries as people


class Issued(Struct, frozen=True):
    """The secret is shown this once. Only its hash is kept."""

    id: str
    secret: str


def issue(unit: Unit, kind: Kind, user_id: str, lifetime: timedelta | None, name: str = "") -> Issued:
    secret = f"brain_{secrets.token_urlsafe(32)}"
    event = CredentialIssued(kind, user_id, credentials.digest(secret), unit.now + lifetime if lifetime else None, name)
    return Issued(unit.append(credentials.STREAM, new_id(), [event]).id, secret)


def authenticate(brain: Brain, kind: Kind, secret: str, channel: str) -> Actor:
    """Looked up on every request, so that a revoked credential or a changed role counts at once."""
    holder = people.holder(brain.database, kind, credentials.digest(secret))
    if not holder:
        raise Unauthenticated("This token or session is unknown, expired or revoked.")
    return actor_for(holder, channel, holder.credential)


def actor_for(user: people.User, channel: str, credential: str | None = None) -> Actor:
    return Actor(
        id=user.id,
        tenant=user.tenant,
        channel=channel,
        permissions=ROLE_PERMISSIONS[user.role],
        role=user.role,
        email=user.email,
        name=user.name,
        locale=user.locale,
        credential=credential,
    )
