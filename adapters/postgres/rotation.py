"""Replacing the installation's key."""

from __future__ import annotations

from adapters.files import locked
from adapters.postgres.database import Sql
from adapters.postgres.keyring import Key
from adapters.postgres.log import STARTING, Log
from adapters.postgres.vault import Vault

# Each table that has a `sealed` column, with the column that names what is sealed.
SEALED = {"brain_vault.secrets": "name", "brain_vault.keys": "name", "brain_log.replies": "request"}
_PAGE = 5000


def rotate(sql: Sql, log: Log) -> int:
    """Seal everything under a new key, and give the number of values. Writers wait meanwhile; readers go on.

    The file holds both keys from before the one transaction commits until after it, so a crash loses nothing.
    """
    vault, new = log.vault, Key()
    with locked(vault.keyring.path.with_suffix(".lock")):
        with sql.transaction() as transaction:
            transaction.execute(f"SET LOCAL synchronous_commit = on; {STARTING}")
            log.lock(transaction)
            transaction.execute(f"LOCK TABLE {', '.join(SEALED)} IN EXCLUSIVE MODE")
            vault.keyring.write(vault.current_key(transaction), new)
            count = sum(_reseal(transaction, vault, new, table, column) for table, column in SEALED.items())
        vault.keyring.write(new)
    return count


def _reseal(sql: Sql, vault: Vault, key: Key, table: str, column: str) -> int:
    select = (
        f"SELECT {column} AS name, sealed FROM {table} WHERE sealed IS NOT NULL AND {column} > %s ORDER BY 1 LIMIT %s"
    )
    update = f"""UPDATE {table} AS t SET sealed = fresh.sealed
        FROM unnest(%s::text[], %s::bytea[]) AS fresh (name, sealed) WHERE t.{column} = fresh.name"""
    count, last = 0, ""
    while rows := sql.rows(select, last, _PAGE):
        sealed = [key.seal(row["name"], vault.open(row["name"], row["sealed"])) for row in rows]
        count += sql.execute(update, [row["name"] for row in rows], sealed)
        last = rows[-1]["name"]
    return count
