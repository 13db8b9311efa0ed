"""The command's entry point. Heavy imports wait until a command runs, so that help is instant."""

from __future__ import annotations

import signal
import sys

import click

from ops.cli import asking, auditing, operations, people, serving, sources


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="company-brain")
def brain() -> None:
    """Ask your company's data questions. BRAIN_HOME is the installation's folder."""


for module in (serving, people, sources, asking, auditing, operations):
    for each in module.COMMANDS:
        brain.add_command(each)


def main() -> None:
    # Leaving by an exception, and not by the signal, stops the embedded servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0 if sys.argv[1:2] in (["serve"], ["demo"]) else 143))
    signal.signal(signal.SIGHUP, lambda *_: sys.exit(129))
    try:
        brain()
    except Exception as error:
        from adapters.telemetry import presentable

        sys.exit(f"Error: {presentable(error)}")
