"""From a URL to its driver."""

from __future__ import annotations

from pathlib import Path

from adapters.sources.source import Source
from domain.errors import Invalid

_SQLITE = "sqlite:///"


def lasting_url(url: str) -> str:
    """The URL in a form that means the same from any working folder."""
    return _SQLITE + str(Path(url.removeprefix(_SQLITE)).expanduser().resolve()) if url.startswith(_SQLITE) else url


def connect(url: str) -> Source:
    # Imported here because SQLAlchemy is slow to load, and most commands touch no source.
    from adapters.sources.postgres import PostgresSource
    from adapters.sources.sqlite import SqliteSource

    if url.startswith(("postgresql://", "postgres://")):
        return PostgresSource(url)
    if url.startswith(_SQLITE):
        return SqliteSource(Path(lasting_url(url).removeprefix(_SQLITE)))
    raise Invalid("A source's URL must start with postgresql:// or sqlite:///.")
