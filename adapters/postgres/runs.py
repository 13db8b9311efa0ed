"""How far each timed job has run. It is no read model, so a rebuild neither repeats a run nor loses one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from adapters.postgres.database import Database, Sql
from domain.schedules import Mark


def marks(sql: Sql, tenant: str) -> dict[str, Mark]:
    rows = sql.rows("SELECT * FROM brain_log.runs WHERE tenant = %s", tenant)
    return {row["job"]: Mark(row["until"], row["zone"]) for row in rows}


@contextmanager
def held(database: Database, tenant: str, job: str, start: Mark) -> Iterator[tuple[Sql, Mark | None]]:
    """The job's mark, locked until the block ends or its process dies. None while another process holds it."""
    insert = "INSERT INTO brain_log.runs SELECT %s, %s, %s, %s WHERE NOT EXISTS ({}) ON CONFLICT DO NOTHING"
    select = "SELECT * FROM brain_log.runs WHERE tenant = %s AND job = %s"
    database.execute(insert.format(select), tenant, job, start.until, start.zone, tenant, job)
    with database.transaction() as transaction:
        yield transaction, transaction.one(Mark, f"{select} FOR UPDATE SKIP LOCKED", tenant, job)


def advance(sql: Sql, tenant: str, job: str, until: datetime, zone: str) -> None:
    sql.execute(
        "UPDATE brain_log.runs SET until = %s, zone = %s WHERE tenant = %s AND job = %s", until, zone, tenant, job
    )
