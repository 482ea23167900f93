"""The command line: thin wrappers over the public functions.

Command modules reach the library through `reducta.name` when they run, so that `--help` loads none of it.
"""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from reducta.cli.console import fail
from reducta.cli.flags import with_flag_groups
from reducta.errors import ReductaError

# Each is the function `command` of the module of that name.
COMMANDS = (
    "reduce",
    "inspect",
    "regions",
    "check",
    "reducts",
    "bireducts",
    "blocks",
    "scale",
    "rules",
    "predict",
    "evaluate",
)
_USAGE_ERROR = typer.BadParameter.__mro__[1]  # Typer exports this class only through its subclass


def _overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Find the few columns of a table that say as much about a decision as all of them do."""
    if version:
        typer.echo(f"reducta {import_module('importlib.metadata').version('reducta')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def _application(commands: Sequence[str]) -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, context_settings=settings)
    app.callback(invoke_without_command=True)(_overview)
    for name in commands:
        app.command(name)(with_flag_groups(import_module(f"reducta.cli.{name}").command))
    return app


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    # Preparing the options of all commands would take longer than a small job does.
    app = _application([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
    try:
        return app(arguments, prog_name="reducta", standalone_mode=False) or 0
    except ReductaError as error:
        fail(str(error))
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if _is_interrupt(error):
            return 130
        if not isinstance(error, _USAGE_ERROR):
            raise
        fail(f"{error.format_message().rstrip('.')}. See --help.")  # type: ignore[attr-defined]
    return 2


def _is_interrupt(error: BaseException | None) -> bool:
    """Numba reports a Ctrl-C that arrives while a kernel returns as the cause of a SystemError."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__cause__))


def main() -> None:
    # Importing Numba makes objects by the hundred thousand and no garbage; collecting slows a small job by a third.
    gc.set_threshold(1_000_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
