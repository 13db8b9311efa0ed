"""From a URL to its driver."""

from __future__ import annotations

from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from adapters.sources.source import Source
from domain.errors import Invalid

_SQLITE = "sqlite:///"
_POSTGRES = ("postgresql://", "postgres://")
_FILE_OPTIONS = frozenset(
    {"passfile", "service", "servicefile", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir", "sslkeylogfile"}
)


def lasting_url(url: str) -> str:
    """The URL in a form that means the same from any working folder."""
    return _SQLITE + str(Path(url.removeprefix(_SQLITE)).expanduser().resolve()) if url.startswith(_SQLITE) else url


def is_local(url: str) -> bool:
    """Whether the URL opens a file or a socket of this machine, as whoever runs the server."""
    if not url.startswith(_POSTGRES):
        return url.startswith(_SQLITE)
    try:
        parts = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        return False  # connecting refuses it, and says why
    hosts = str(parts.get("host", "")).split(",")
    return any(not host or host[0] in "/@" for host in hosts) or not _FILE_OPTIONS.isdisjoint(parts)


def connect(url: str) -> Source:
    # Imported here because SQLAlchemy is slow to load, and most commands touch no source.
    from adapters.sources.postgres import PostgresSource
    from adapters.sources.sqlite import SqliteSource

    if url.startswith(_POSTGRES):
        return PostgresSource(url)
    if url.startswith(_SQLITE):
        return SqliteSource(Path(lasting_url(url).removeprefix(_SQLITE)))
    raise Invalid("A source's URL must start with postgresql:// or sqlite:///.")
