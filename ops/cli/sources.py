"""brain source."""

from __future__ import annotations

from pathlib import Path

import click

from ops.cli.session import as_operator, opened


@click.group()
def source() -> None:
    """Manage sources."""


@source.command("add")
@click.argument("name")
@click.argument("url")
@click.option(
    "--definitions",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Plain-language definitions, one a line.",
)
@click.option("--approve", is_flag=True, help="Accept the draft as it stands.")
def add(name: str, url: str, definitions: Path | None, approve: bool) -> None:
    """Explore a database and draft its contract. URL is postgresql://... or sqlite:///FILE."""
    import charset_normalizer

    from ops.progress import working

    text = str(charset_normalizer.from_path(definitions).best() or "") if definitions else ""
    with opened() as brain, working(f"Exploring {name}"):
        drafted = as_operator(brain, "add_source", name=name, url=url, definitions=text, approve=approve)
    click.echo(f"{name}: {drafted.tables} tables. Measures: {', '.join(drafted.measures) or 'none'}.")
    click.echo("It is ready to be asked." if approve else f"To accept this draft, run: brain source approve {name}")


@source.command("approve")
@click.argument("name")
def approve(name: str) -> None:
    """Accept the latest draft of a source's contract."""
    with opened() as brain:
        version = as_operator(brain, "get_contract", source=name).version
        as_operator(brain, "approve_contract", source=name, version=version)
    click.echo("It is ready to be asked.")


COMMANDS = (source,)
