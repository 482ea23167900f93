"""Show progress on standard error: bars on a terminal, and elsewhere a plain line now and then."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from threading import Event, Thread
from time import monotonic

from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from reducta.errors import ReductaError
from reducta.phrasing import duration, printable
from reducta.runtime.progress import Task, listening

_SHOWN_AFTER = 1.0  # seconds; a shorter task would only flicker
_ESTIMATED_AFTER = 2.0

_showing: ContextVar[Console | None] = ContextVar("showing", default=None)


def error_console() -> Console:
    """The console for standard error. What it prints stands above the bars."""
    return _showing.get() or Console(stderr=True)


@contextmanager
def show_progress(every: float = 10.0) -> Iterator[None]:
    """Show on standard error what Reducta is doing inside this block, and how long it will take.

    A terminal gets a clock, and a bar with an estimate for each long task. Anything else gets plain lines.

    Parameters
    ----------
    every : float, default 10
        Seconds between plain lines. The pauses grow with the work, to a tenth of the time taken so far.

    Yields
    ------
    None

    Examples
    --------
    >>> import reducta
    >>> with reducta.show_progress():
    ...     result = reducta.find_reduct(reducta.read("examples/pumps.csv"))
    >>> result.attributes
    ('seal', 'vibration_mms', 'bearing_c')
    """
    if not isinstance(every, int | float) or not every > 0:
        raise ReductaError(f"every must be a positive number of seconds, not {every!r}.")
    if _showing.get():
        yield
        return
    console = Console(stderr=True)
    with listening() as root, ExitStack() as stack:
        stack.callback(_showing.reset, _showing.set(console))
        if console.is_interactive:
            from rich.live import Live

            live = Live(console=console, transient=True, redirect_stdout=False, get_renderable=lambda: _bars(root))
            stack.enter_context(live)
        else:
            stack.enter_context(_repeating(lambda: print(_line(root), file=sys.stderr, flush=True), every))
        yield


@contextmanager
def _repeating(action: Callable[[], None], every: float) -> Iterator[None]:
    finished, started = Event(), monotonic()

    def repeat() -> None:
        with suppress(OSError):  # nobody reads the lines
            while not finished.wait(max(every, (monotonic() - started) / 10)):
                action()

    thread = Thread(target=repeat, name="reducta-progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _stages(root: Task) -> list[tuple[str, Task | None]]:
    """What is going on, from the outside in, each with the task that measures it if one does."""
    stages: list[tuple[str, Task | None]] = []
    task: Task | None = root
    while task:
        measured = task if task.total and task.elapsed > _SHOWN_AFTER else None
        if task.activity:
            stages.append((task.activity, measured))
        elif measured and stages and not stages[-1][1]:
            stages[-1] = (stages[-1][0], measured)  # a threaded pass measures the step that it belongs to
        if task.step:
            stages.append((task.step, None))
        task = next(iter(task.parts[:1]), None)
    return [(printable(activity), task) for activity, task in stages] or [("Working", None)]


def _fraction(task: Task) -> float:
    return min(task.done / task.total, 0.99) if task.total else 0  # an estimated total may be passed


def _estimate(task: Task) -> str:
    fraction, elapsed = _fraction(task), task.elapsed
    known = 0 < fraction < 0.99 and elapsed > _ESTIMATED_AFTER
    return f"{fraction:.0%}" + (f", about {duration(elapsed * (1 - fraction) / fraction)} left" if known else "")


def _line(root: Task) -> str:
    stages = (f"{activity} ({_estimate(task)})" if task else activity for activity, task in _stages(root))
    return f"[{duration(root.elapsed)}] {': '.join(stages)}"


def _bars(root: Task) -> RenderableType:
    from rich.progress_bar import ProgressBar

    grid = Grid.grid(padding=(0, 1))
    for depth, (activity, task) in enumerate(_stages(root)):
        clock = Text("" if depth else duration(root.elapsed), "dim")
        measure = (ProgressBar(1, _fraction(task), width=20), _estimate(task)) if task else ()
        grid.add_row(clock, Text("  " * depth + activity), *measure)
    return grid
