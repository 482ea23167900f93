from typing import Any

import typer


def option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    """An option that `--help` lists under `panel`. Its text states the default where there is one."""
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)
