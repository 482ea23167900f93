"""The command line: thin wrappers over the public functions.

Command modules reach the library through `reducta.name` when they run, so that `--help` loads none of it.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from reducta.cli.console import fail
from reducta.cli.flags import with_flag_groups
from reducta.cli.process import REFUSED, SMALLER_JOB, run_and_exit
from reducta.cli.streams import guarded_streams
from reducta.errors import ReductaError

# Each is the function `command` of the module of that name.
COMMANDS = (
    "select",
    "rank",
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
    "compile",
)
# The packages whose kernels a command needs after encoding the table, the last one first.
_KERNELS = {
    "select": ["selection.voting"],
    "rank": ["selection.voting"],
    "reduce": ["selection.effects", "granules"],
    "rules": ["rules", "selection.voting"],
    "evaluate": ["rules", "selection.voting"],
}


def _overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Find the few columns of a table that say as much about a decision as all of them do."""
    if version:
        print(f"reducta {import_module('importlib.metadata').version('reducta')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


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
    with guarded_streams():
        try:
            status = app(arguments, prog_name="reducta", standalone_mode=False) or 0
            sys.stdout.flush()
            return status
        except ReductaError as error:
            fail(str(error))
        except MemoryError:
            fail(f"Out of memory. Free some, {SMALLER_JOB}")
        except Exception as error:
            if not hasattr(error, "format_message"):  # no base class of usage errors is public in every Typer
                raise
            fail(f"{error.format_message().rstrip('.')}. See --help.")
    return REFUSED


def _run_on_all_cores(arguments: list[str]) -> int:
    flags = {argument.partition("=")[0] for argument in arguments}
    packages = _KERNELS.get(arguments[0], []) if arguments and not flags & {"-h", "--help", "--threads"} else []
    if not packages:
        return run(arguments)
    from reducta.warmup import compiling_ahead  # which hashes the source, as --help need not

    if "--report" in flags:
        packages = list(dict.fromkeys(["rules", *packages]))
    with compiling_ahead(packages):
        return run(arguments)


def main() -> None:
    run_and_exit(lambda: _run_on_all_cores(sys.argv[1:]))
