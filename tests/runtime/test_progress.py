"""Long work says what it does and how long it will take."""

import io
import re
import sys
import time
from itertools import pairwise

import pytest

import reducta
from reducta.runtime.progress import Task, listening, pause, report, track
from reducta.runtime.threads import parallel_map


class Screen(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not re.search(pattern, self.getvalue()):
            assert time.monotonic() < deadline, self.getvalue()[-500:]
            time.sleep(0.05)


def screen(monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Screen(terminal))
    return sys.stderr


def test_tasks_nest_across_threads_and_end_with_their_loop():
    heard = []
    with listening(heard.append) as root:
        for fold in track(range(4), "Folds"):
            (folds,) = root.parts
            assert (folds.done, folds.total) == (fold, 4)
            parallel_map(report, ["a", "b", "c"])
            if fold == 1:
                break
        report("After")
        assert (root.parts, root.step) == ([], "After")
    report("Unheard")
    assert sorted(heard) == sorted(["Folds", *"abcabc", "After"])


def test_a_pause_is_on_the_clock_but_not_in_the_estimates():
    with listening() as root, Task("Folds", 5) as folds:
        with pause("Compiling"):
            before = folds.elapsed
            time.sleep(0.2)
            assert folds.elapsed == before
        assert folds.elapsed < root.elapsed - 0.19


def test_a_terminal_gets_a_bar_an_estimate_and_a_clock_that_runs_through_silence(monkeypatch):
    shown = screen(monkeypatch, terminal=True)
    with reducta.show_progress(), Task("Reading [red]a\x1b[2J", 4) as task:
        task.advance()
        shown.wait_for(r"━.*25%, about \d:\d\d left")
    assert "Reading [red]a\\x1b[2J" in shown.getvalue()
    clocks = [int(second) for second in re.findall(r"0:(\d\d)\S* +Reading", shown.getvalue())]
    assert any(before < after for before, after in pairwise(clocks))


def test_a_log_gets_plain_lines_in_which_a_threaded_pass_measures_its_step(monkeypatch):
    shown = screen(monkeypatch, terminal=False)
    with reducta.show_progress(every=0.1):
        report("Comparing")
        parallel_map(lambda last: last and shown.wait_for(r"\] Comparing \(75%, about .* left\)\n"), [0, 0, 0, 1])
    assert re.fullmatch(r"(\[\d+:\d\d\] [\w (%,:)]+\n)+", shown.getvalue())


def test_short_work_writes_nothing_to_a_log(monkeypatch):
    shown = screen(monkeypatch, terminal=False)
    with reducta.show_progress():
        report("Brief")
    assert shown.getvalue() == ""
    with pytest.raises(reducta.ReductaError, match="every must be"), reducta.show_progress(0):
        pass
