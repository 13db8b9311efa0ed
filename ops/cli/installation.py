"""brain tenant, and brain key."""

from __future__ import annotations

import click

from ops.cli.session import run


@click.group()
def tenant() -> None:
    """Keep several companies apart in one installation."""


@tenant.command("add")
@click.argument("name")
def add(name: str) -> None:
    """Add a tenant. NAME is lower-case letters, digits and hyphens."""
    run("add_tenant", name=name)
    click.echo(f"Added {name}. For its first admin, run: brain user add EMAIL --role admin --tenant {name}")


@tenant.command("list")
def list_tenants() -> None:
    """List the tenants."""
    for each in run("list_tenants", limit=1000).items:
        click.echo(f"{each.name}\t{each.company}".rstrip())


@click.group()
def key() -> None:
    """Manage the installation's key."""


@key.command()
def rotate() -> None:
    """Replace the key. The server may go on running."""
    rotated = run("rotate_key")
    click.echo(f"Sealed {rotated.values} values under a new key. Keep a copy of {rotated.key_file}.")


COMMANDS = (tenant, key)
