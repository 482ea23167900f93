"""Compiling ahead: on spare cores during a first run, and all at once for an image."""

import subprocess
import time

import pytest

import reducta
from reducta.runtime.folders import holds_kernels_of
from reducta.runtime.threads import thread_count
from reducta.warmup import compiling_ahead


@pytest.fixture
def started(monkeypatch, tmp_path):
    """The processes that are started, with an empty cache and two threads."""
    processes, popen, threads = [], subprocess.Popen, thread_count()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: processes.append(popen(*a, **k)) or processes[-1])
    reducta.set_threads(2)
    yield processes
    reducta.set_threads(threads)


def test_a_spare_core_compiles_what_was_never_compiled_and_stops_with_the_command(started):
    with compiling_ahead(["granules", "rules"]):
        (helper,) = started
        while not holds_kernels_of("granules"):
            assert helper.poll() is None
            time.sleep(0.05)
    assert helper.poll() is not None
    with compiling_ahead(["granules"]):
        assert started == [helper]


def test_nothing_is_compiled_ahead_where_it_cannot_be_kept(started, command, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file/below"))
    with compiling_ahead(["granules"]):
        status, _, err = command("compile")
    assert (status, started) == (2, [])
    assert "Set NUMBA_CACHE_DIR" in err
