"""Compiling ahead: on spare cores during a first run, and all at once for an image."""

import json
import subprocess
import time

import numpy as np
import polars as pl
import pytest

import reducta
from reducta.runtime.folders import holds_kernels_of
from reducta.runtime.threads import thread_count
from reducta.warmup import compiling_ahead
from tests.runtime.processes import PUMPS, python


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


def test_after_compile_the_usual_commands_compile_nothing(command, tmp_path):
    # The cache is the test run's own, so most of this work is shared with the other tests.
    assert command("compile", "--json").json["kernels"] > 50
    lines = ["select", "rank", "reduce --radius 1", "reducts", "scale", "rules", f"evaluate --report {tmp_path}/r.html"]
    code = f"""
from reducta import cli
from reducta.runtime.jit import on_first_compile
compiled = []
for line in {lines!r}:
    with on_first_compile(lambda: compiled.append(line)):
        assert cli.run([*line.split(), {str(PUMPS)!r}]) == 0
print(compiled)
"""
    assert python(code).endswith("[]")


def test_a_command_encodes_a_small_table_as_python_does_with_fewer_kernels(command, tmp_path):
    rng = np.random.default_rng(0)
    cells = {f"c{count}": rng.integers(-3, count, 300) for count in (-2, 2, 8, 30, 200, 400)}
    frame = pl.DataFrame(cells).with_columns(
        holes=pl.when(pl.col("c8") > 0).then("c2"), floats=pl.col("c8") * 1.0, decision=pl.col("c30") > 9
    )
    frame.write_parquet(tmp_path / "t.parquet")
    in_python = reducta.find_reduct(reducta.read(tmp_path / "t.parquet")).to_dict()
    assert command("reduce", tmp_path / "t.parquet", "--json").json == json.loads(json.dumps(in_python))
