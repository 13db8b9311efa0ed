"""brain user, and brain token."""

from __future__ import annotations

import click

from ops.cli.session import run


@click.group()
def user() -> None:
    """Manage people."""


@user.command("add")
@click.argument("email")
@click.option(
    "--role",
    default="member",
    show_default=True,
    type=click.Choice(["member", "staff", "reviewer", "auditor", "admin"]),
)
@click.option("--name", default="")
@click.option("--locale", default="en_US", show_default=True, help="en_US, en_GB or it_IT.")
def add(email: str, role: str, name: str, locale: str) -> None:
    """Add a person. They sign in the first time with `brain user link`."""
    run("add_user", email=email, role=role, name=name, locale=locale)
    click.echo(f"Added {email} as {role}. For a sign-in link, run: brain user link {email}")


@user.command("link")
@click.argument("email")
@click.option("--address", default="http://127.0.0.1:8000", show_default=True, help="Where people reach the app.")
def link(email: str, address: str) -> None:
    """Print a link that signs a person in once, within a day."""
    click.echo(f"{address.rstrip('/')}/sign-in/{run('create_sign_in_link', email=email).secret}")


@click.group()
def token() -> None:
    """Manage API tokens."""


@token.command("create")
@click.argument("email")
def create(email: str) -> None:
    """Print an API token with all of a person's rights."""
    click.echo(run("create_token_for", email=email).secret)


COMMANDS = (user, token)
