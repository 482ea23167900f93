"""Let long work say what it is doing and how much is left, without knowing who watches.

Open tasks form a tree, which a display reads when it likes. So saying something costs only an assignment.
"""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Self, TypeVar

Item = TypeVar("Item")

_current: ContextVar["Task | None"] = ContextVar("task", default=None)


class Task:
    """Work of `total` units, as a context manager. `total` may be an estimate, be revised, or be None for unknown.

    Tasks and reports inside it are its parts, also on the threads of `parallel_map`.
    """

    def __init__(self, activity: str, total: float | None = None) -> None:
        self.activity = activity
        self.total = total
        self.done: float = 0
        self.step = ""  # what `report` last said inside this task
        self.parts: list[Task] = []
        self.started = monotonic()
        self.paused_at: float | None = None
        self.listener: Callable[[str], None] | None = None
        self._parent: Task | None = None
        self._closed = False

    def advance(self, units: float = 1) -> None:
        self.done += units

    @property
    def elapsed(self) -> float:
        """The seconds of work so far, without pauses."""
        return (self.paused_at or monotonic()) - self.started

    def __enter__(self) -> Self:
        if parent := current():
            self._parent, self.listener = parent, parent.listener
            parent.parts.append(self)
            _current.set(self)
            if self.activity:
                parent.step = ""
                if self.listener:
                    self.listener(self.activity)
        return self

    def __exit__(self, *_: object) -> None:
        # `_current` is left as it is, since a generator may be closed late or on another thread.
        self._closed = True
        if self._parent:
            self._parent.parts.remove(self)


def current() -> Task | None:
    """The innermost open task, or None if nobody watches."""
    task = _current.get()
    while task and task._closed:
        task = task._parent
    return task


def report(activity: str) -> None:
    """Say what is being done now, until the next report or the end of the task."""
    if task := current():
        task.step = activity
        if task.listener:
            task.listener(activity)


def track(items: Iterable[Item], activity: str, total: float | None = None) -> Iterator[Item]:
    """The items, as a task that advances by one for each."""
    with Task(activity, len(items) if total is None and isinstance(items, Sized) else total) as task:
        for item in items:
            yield item
            task.advance()


@contextmanager
def pause(activity: str) -> Iterator[None]:
    """A delay that will not recur, so its time is left out of the estimates of the tasks around it."""
    start, task, around = monotonic(), current(), []
    while task and task._parent:
        around.append(task)
        task.paused_at, task = start, task._parent
    try:
        with Task(activity):
            yield
    finally:
        for task in around:
            task.started, task.paused_at = task.started + monotonic() - start, None


@contextmanager
def listening(listener: Callable[[str], None] | None = None) -> Iterator[Task]:
    """Watch the work inside: its tasks are parts of the one returned, and `listener` hears each activity."""
    root = Task("")
    root.listener = listener
    token = _current.set(root)
    try:
        yield root
    finally:
        _current.reset(token)
