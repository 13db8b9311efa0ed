"""PostgreSQL and pgvector from conda-forge, installed once for each user."""

from __future__ import annotations

import asyncio
import os
import shutil
from pathlib import Path

import platformdirs

from adapters.files import locked
from domain.errors import Unavailable
from ops.progress import console, working
from ops.settings import APP, cache_folder

PACKAGES = ("postgresql=18", "pgvector=0.8")


def programs() -> Path:
    """The folder that holds `postgres` and `initdb`."""
    # Root's own cache is out of reach of the unprivileged user that the server runs as.
    cache = platformdirs.site_cache_path(APP) if os.geteuid() == 0 else cache_folder()
    prefix = cache / "postgresql-18"
    complete = prefix / ".complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            with locked(cache / "postgresql.lock"):
                if not complete.exists():
                    _install(prefix)
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install(prefix: Path) -> None:
    import rattler

    shutil.rmtree(prefix, ignore_errors=True)
    try:
        with working("Finding PostgreSQL"):
            machine = rattler.VirtualPackage.detect()
            records = asyncio.run(rattler.solve(["conda-forge"], PACKAGES, virtual_packages=machine))
        downloads = prefix.with_name("packages")
        asyncio.run(rattler.install(records, prefix, downloads, show_progress=console.is_terminal))
    except Exception as error:  # rattler's errors have no common base
        raise Unavailable(
            "PostgreSQL could not be installed from conda-forge ({cause}). "
            "Check the network, or set BRAIN_DATABASE_URL to a server of your own.",
            cause=" ".join(str(error).split()),
        ) from None
    console.print("✓ Installing PostgreSQL")
