from typing import Annotated

import typer

import reducta
from reducta.cli.console import emit_json, say
from reducta.cli.flags import Json
from reducta.runtime.display import show_progress


def command(
    threads: Annotated[int | None, typer.Option(help="Processes to use. Default: one per core.")] = None,
    as_json: Json = False,
) -> None:
    """Compile everything now, as for a container image, so that no later run waits for it."""
    if threads is not None:
        reducta.set_threads(threads)
    with show_progress():
        folder = reducta.compile_kernels()
    kernels = len(list(folder.glob("*.nbc")))
    if as_json:
        emit_json({"folder": folder, "kernels": kernels})
    else:
        say(f"{kernels:,} compiled kernels are in {folder}.")
