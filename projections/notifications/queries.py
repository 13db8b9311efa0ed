from __future__ import annotations

from datetime import datetime

from msgspec import Struct

from adapters.postgres.database import Sql

_OWN = "FROM notifications WHERE tenant = %s AND user_id = %s"


class Notification(Struct, frozen=True):
    tenant: str
    user_id: str
    number: int
    time: datetime
    template: str
    fields: dict[str, str]
    link: str
    read: bool
    mail_due: datetime | None


class Counts(Struct, frozen=True):
    total: int
    unread: int
    latest: int


def latest(sql: Sql, tenant: str, user_id: str, before: int | None, limit: int) -> list[Notification]:
    statement = f"SELECT * {_OWN} AND coalesce(number < %s::bigint, true) ORDER BY number DESC LIMIT %s"
    return sql.all(Notification, statement, tenant, user_id, before, limit)


def counts(sql: Sql, tenant: str, user_id: str) -> Counts:
    columns = "count(*) AS total, count(*) FILTER (WHERE NOT read) AS unread, coalesce(max(number), 0) AS latest"
    return sql.all(Counts, f"SELECT {columns} {_OWN}", tenant, user_id)[0]


def was_told(sql: Sql, tenant: str, user_id: str, about: str) -> bool:
    return bool(sql.rows(f"SELECT 1 {_OWN} AND about = %s", tenant, user_id, about))


def next_to_mail(sql: Sql, tenant: str | None, now: datetime) -> Notification | None:
    statement = """SELECT * FROM notifications WHERE mail_due <= %s AND tenant = coalesce(%s, tenant)
        ORDER BY mail_due, number LIMIT 1"""
    return sql.one(Notification, statement, now, tenant)
