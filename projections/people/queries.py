from __future__ import annotations

from datetime import datetime

from msgspec import Struct

from adapters.postgres.database import Sql
from domain.access.actor import Role
from domain.access.credentials import Kind
from domain.voice import Locale


class User(Struct, frozen=True):
    id: str
    tenant: str
    email: str
    name: str
    role: Role
    locale: Locale
    has_password: bool
    active: bool


class Holder(User, frozen=True):
    credential: str


class Credential(Struct, frozen=True):
    id: str
    name: str
    created: datetime
    expires: datetime | None


def by_id(sql: Sql, tenant: str, user_id: str) -> User | None:
    return sql.one(User, "SELECT * FROM users WHERE tenant = %s AND id = %s", tenant, user_id)


def by_email(sql: Sql, tenant: str, email: str) -> User | None:
    return sql.one(User, "SELECT * FROM users WHERE tenant = %s AND email = %s", tenant, email.strip().lower())


def everyone(sql: Sql, tenant: str) -> list[User]:
    return sql.all(User, "SELECT * FROM users WHERE tenant = %s ORDER BY email", tenant)


def holder(sql: Sql, kind: Kind, digest: str) -> Holder | None:
    """Whose live credential has this digest."""
    statement = """SELECT u.*, c.id AS credential FROM credentials c JOIN users u ON u.id = c.user_id
        WHERE c.digest = %s AND c.kind = %s AND coalesce(c.expires > now(), true)"""
    return sql.one(Holder, statement, digest, kind.value)


def credentials_of(sql: Sql, user_id: str, kind: Kind) -> list[Credential]:
    statement = """SELECT * FROM credentials WHERE user_id = %s AND kind = %s AND coalesce(expires > now(), true)
        ORDER BY created DESC"""
    return sql.all(Credential, statement, user_id, kind.value)
