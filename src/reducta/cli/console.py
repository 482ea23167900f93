"""Everything the commands print. Results go to standard output; progress and notices to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from reducta.phrasing import number, printable
from reducta.runtime.display import error_console, show_progress

_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
_NUMBER = re.compile(r"[-+]?[\d.,]*(e[-+]\d+)?%?")


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 10_000)


def _text(value: object, style: str = "") -> Text:
    """Users' text stays text: no markup, and no control character that a terminal would obey."""
    return Text(printable(str(value)), style)


def say(line: str = "", style: str = "") -> None:
    _console().print(_text(line, style), soft_wrap=True)


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        error_console().print(_text(notice, "yellow"), soft_wrap=True)


def fail(message: str) -> None:
    error_console().print(_text("Error: ", "bold red") + _text(message), soft_wrap=True)


def grid(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table between blank lines, with its numbers aligned to the right."""
    cells = [[number(cell) if isinstance(cell, int | float) else str(cell) for cell in row] for row in rows]
    table = Grid(box=None, pad_edge=False, header_style="dim")
    for at, header in enumerate(headers):
        numeric = all(_NUMBER.fullmatch(row[at]) for row in cells)
        table.add_column(_text(header), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(_text, row))
    _console().print("", table, "")


def emit_json(result: dict[str, Any]) -> None:
    text = json.dumps(result, default=str)
    if any(name in text for name in _CONSTANTS):  # JSON has no NaN or infinity, though Python writes them
        text = json.dumps(json.loads(text, parse_constant=_CONSTANTS.get))
    print(text)


def _load_numba_without_blas() -> None:
    """Numba imports SciPy's BLAS just to see whether it is there: a sixth of a small job. No kernel uses it."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]


@contextmanager
def working() -> Iterator[None]:
    """Show progress, and explain the pause when a kernel has to be compiled."""
    with show_progress():
        from reducta.runtime.jit import on_first_compile, one_off

        _load_numba_without_blas()
        notice = "Compiling for this machine. Later runs reuse the result where it can be cached."
        with on_first_compile(lambda: notify([notice])), ExitStack() as stack:
            stack.callback(one_off.reset, one_off.set(True))
            yield
