from __future__ import annotations

from collections.abc import Iterable

from adapters.postgres.database import Write
from domain.access.credentials import CredentialIssued, CredentialRevoked, LinkUsed
from domain.access.users import PasswordSet, ProfileEdited, UserAdded
from domain.events import Envelope, Event
from projections.projection import Projection

PEOPLE = Projection(
    "people",
    """
    CREATE TABLE users (
        id text PRIMARY KEY, tenant text NOT NULL, email text NOT NULL, name text NOT NULL, role text NOT NULL,
        locale text NOT NULL, has_password boolean NOT NULL DEFAULT false,
        active boolean NOT NULL DEFAULT true
    );
    CREATE INDEX ON users (tenant, email);
    CREATE TABLE credentials (
        id text PRIMARY KEY, tenant text NOT NULL, user_id text NOT NULL, kind text NOT NULL,
        digest text NOT NULL UNIQUE, name text NOT NULL, created timestamptz NOT NULL, expires timestamptz
    );
    CREATE INDEX ON credentials (user_id)
    """,
)


@PEOPLE.on(UserAdded)
def added(event: UserAdded, at: Envelope) -> Iterable[Write]:
    values = (at.subject, at.tenant, event.email, event.name, event.role.value, event.locale)
    yield "INSERT INTO users VALUES (%s, %s, %s, %s, %s, %s)", values


@PEOPLE.on(ProfileEdited)
def edited(event: ProfileEdited, at: Envelope) -> Iterable[Write]:
    statement = "UPDATE users SET name = coalesce(%s, name), locale = coalesce(%s, locale) WHERE id = %s"
    yield statement, (event.name, event.locale, at.subject)


@PEOPLE.on(PasswordSet)
def password_set(event: PasswordSet, at: Envelope) -> Iterable[Write]:
    yield "UPDATE users SET has_password = true WHERE id = %s", (at.subject,)


@PEOPLE.on(CredentialIssued)
def issued(event: CredentialIssued, at: Envelope) -> Iterable[Write]:
    values = (at.subject, at.tenant, event.user_id, event.kind.value, event.digest, event.name, at.time, event.expires)
    yield "INSERT INTO credentials VALUES (%s, %s, %s, %s, %s, %s, %s, %s)", values


@PEOPLE.on(CredentialRevoked, LinkUsed)
def ended(event: Event, at: Envelope) -> Iterable[Write]:
    yield "DELETE FROM credentials WHERE id = %s", (at.subject,)
