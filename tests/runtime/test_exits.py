"""However a command ends, it ends with the right status and no traceback."""

import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import cli
from tests.runtime.processes import PUMPS, shell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs sh, signals and /dev/full")


@pytest.mark.parametrize("pause", [0, 0.4])
def test_ctrl_c_while_compiling_exits_with_130(tmp_path, pause):
    arguments = [sys.executable, "-m", "reducta", "rules", PUMPS]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert any("Compiling" in line for line in process.stderr)
        time.sleep(pause)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    ("job", "status"),
    [
        ("try: press()\n    except KeyboardInterrupt: raise SystemError", 130),
        ("Finalised(); time.sleep(100)", 130),
        ("raise EOFError", 1),
    ],
)
def test_130_means_ctrl_c_whatever_a_library_makes_of_it(job, status):
    code = f"""
import signal, sys, time, reducta.cli
def press(): signal.raise_signal(signal.SIGINT)
class Finalised:
    def __del__(self): press()
def job(*_):
    {job}
reducta.cli.flags.TableFlags.open = job
sys.argv = ["reducta", "inspect", "any.csv"]
reducta.cli.main()
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60).returncode == status


@pytest.mark.parametrize(
    ("line", "arguments", "cause"),
    [
        ('"$@" >/dev/full', ["inspect", PUMPS, "--json"], "No space left on device"),
        ('"$@" >/dev/full', ["--version"], "No space left on device"),
        ('"$@" >&-', ["--help"], "It is closed"),
    ],
)
def test_lost_output_is_an_error(line, arguments, cause):
    done = shell(line, *arguments)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        2,
        f"Error: Could not write to standard output: {cause}.",
    )


def test_a_closed_pipe_is_an_error_and_lost_notices_are_not(capsys, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert cli.run(["inspect", str(PUMPS)]) == 2
    assert "standard output: Broken pipe" in capsys.readouterr().err
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        for stream in (full, None):
            patch.setattr(sys, "stderr", stream)
            assert cli.run(["inspect", str(PUMPS)]) == 0
            assert "bearing_c" in capsys.readouterr().out


def test_characters_that_the_output_lacks_are_escaped(tmp_path, capsys, monkeypatch):
    (tmp_path / "t.csv").write_text("温度é,d\nx,p\nx,p\ny,q\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert cli.run(["reduce", str(tmp_path / "t.csv")]) == 0
    assert "\\u6e29\\u5ea6é" in sys.stdout.buffer.getvalue().decode("cp1252")
    assert "PYTHONIOENCODING=utf-8" in capsys.readouterr().err


def test_a_memory_error_is_a_short_message(command, monkeypatch):
    monkeypatch.setattr(reducta, "Table", lambda *_, **__: np.empty(1 << 60, np.uint8))
    status, _, err = command("reduce", PUMPS)
    assert (status, err.splitlines()[-1][:21]) == (2, "Error: Out of memory.")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.csv"
    pl.DataFrame(np.random.default_rng(0).integers(0, 4, (200_000, 100), np.uint8)).write_csv(path)
    return path


@pytest.mark.parametrize("megabytes", [300, 1000, 1500])
def test_a_memory_limit_ends_in_the_answer_or_a_short_message(large, megabytes):
    done = shell(f'ulimit -v {megabytes}000; exec "$@"', "inspect", large)
    assert "Traceback" not in done.stderr
    if done.returncode or megabytes == 300:
        assert done.returncode == 2
        assert "memory" in done.stderr.splitlines()[-1]
    else:
        assert "200,000" in done.stdout
