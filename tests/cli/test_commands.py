"""reduce, inspect, regions and check, as a user calls them."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


def test_reduce_shows_each_pick_and_why_it_stopped(command):
    status, out, err = command("reduce", PUMPS)
    assert status == 0
    assert "Decision: state" in out
    assert "Reduct, 3 of 10: seal, vibration_mms, bearing_c" in out
    assert "keeps 100.0%" in out
    assert "determine the decision of every row" in out
    assert "Left out 'serial'" in err


def test_json_is_the_only_output(command):
    result = command(
        "reduce", PUMPS, "--json", "--keep", "site,stages", "--search", "core-first", "--bins", "8:width"
    ).json
    assert result["attributes"][:2] == ["site", "stages"]
    assert [step["attribute"] for step in result["steps"]] == result["attributes"]
    assert (result["rows"], result["measure"], result["loss"]) == (600, "entropy", result["full_loss"])
    assert len(next(column for column in result["columns"] if column["name"] == "bearing_c")["cuts"]) == 7


def test_output_holds_the_original_values(command, tmp_path):
    (tmp_path / "in.csv").write_text("a,b,d\n1.50,x,p\n1.50,y,p\n?,x,q\n2.50,x,q\n2.50,y,?\n")
    assert (
        command(
            "reduce", tmp_path / "in.csv", "--missing", "value", "--nominal", "a", "-o", tmp_path / "out.csv"
        ).status
        == 0
    )
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == "a,d\n1.50,p\n1.50,p\n?,q\n2.50,q\n2.50,?\n"


def test_inspect_regions_and_check(command):
    assert command("inspect", PUMPS, "--json").json["columns"][0]["kind"] == "identifier"
    assert "cut by MDL" in command("inspect", PUMPS).out
    leaking = (pl.read_csv(PUMPS)["seal"] == "leaking").sum()
    assert command("regions", PUMPS, "--attributes", "seal", "--json").json["positive"] == leaking
    assert f"Positive region: {leaking} of 600" in command("regions", PUMPS, "--attributes", "seal").out
    assert "This is a reduct" in command("check", PUMPS, "--attributes", "seal,vibration_mms,bearing_c").out
    assert "can go: site" in command("check", PUMPS, "--attributes", "site,seal,vibration_mms,bearing_c").out
    assert "line " in command("check", PUMPS, "--attributes", "seal").out


def test_markup_and_escapes_in_names_stay_text(command, tmp_path):
    (tmp_path / "t.csv").write_text("[red]a\x1b[2J,d\nx,p\nx,p\ny,q\n")
    out = command("reduce", tmp_path / "t.csv").out
    assert "[red]a\\x1b[2J" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-d", "stat"], "Did you mean 'state'"),
        (["-d", "flow_m3h"], "continuous"),
        (["--bins", "many"], "--bins takes"),
        (["--bins", "4", "--radius", "1"], "not both"),
        (["--epsilon", "much"], "--epsilon takes"),
        (["--threads", "0"], "threads must be"),
        (["--colour"], "--colour"),
        (["-o", PUMPS], "input"),
    ],
)
def test_bad_input_exits_with_two_and_a_short_message(command, arguments, message):
    status, out, err = command("reduce", PUMPS, "--ignore", "serial", *arguments)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_long_work_shows_progress_and_stops_on_ctrl_c(tmp_path):
    cells = np.random.default_rng(0).integers(0, 2, (100_000, 400), dtype=np.uint8)
    pl.DataFrame(cells).write_parquet(tmp_path / "long.parquet")
    screen, terminal = os.openpty()
    arguments = [sys.executable, "-m", "reducta", "reduce", tmp_path / "long.parquet", "--measure", "majority"]
    with subprocess.Popen(arguments, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"Choosing attribute" not in shown and select.select([screen], [], [], 120)[0]:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(screen)
    assert b"Choosing attribute" in shown


def test_reduce_says_when_the_last_picks_look_like_chance(command):
    assert "*" not in command("reduce", PUMPS).out
    noisy = command("reduce", PUMPS, "--ignore", "bearing_c").out
    assert "marked * only tell" in noisy
    assert ": seal, vibration_mms" in noisy
    assert "It keeps" not in noisy
    assert len(command("reduce", PUMPS, "--ignore", "bearing_c", "--epsilon", "auto", "--json").json["attributes"]) == 3


def test_the_report_and_the_text_each_say_it_once(command, tmp_path):
    out = command("reduce", PUMPS, "--ignore", "bearing_c", "--report", tmp_path / "page.html").out
    assert out.count("rows apart") == 1 <= (tmp_path / "page.html").read_text("utf-8").count("rows apart")


def test_a_small_job_does_not_wait_for_scipys_linear_algebra(command):
    assert command("reduce", PUMPS).status == 0  # so that the next run finds its kernels compiled
    job = (
        f"import sys, reducta.cli; reducta.cli.run(['reduce', {str(PUMPS)!r}]); sys.exit('scipy.linalg' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", job], capture_output=True).returncode == 0


def test_json_holds_no_constant_that_json_lacks(command, tmp_path):
    (tmp_path / "ends.csv").write_text("a,d\n1,inf\n2,0\n1,inf\n2,0\n")
    outcome = command("regions", tmp_path / "ends.csv", "--json")
    assert [one["decision"] for one in outcome.json["classes"]][-1] == "inf"
    assert "Infinity" not in outcome.out
