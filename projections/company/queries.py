from __future__ import annotations

import msgspec

from adapters.postgres.database import Sql
from domain.company import Calendar


def calendar(sql: Sql, tenant: str) -> Calendar:
    return msgspec.convert(sql.value("SELECT calendar FROM calendars WHERE tenant = %s", tenant) or {}, Calendar)
