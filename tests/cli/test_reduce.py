"""`reducta reduce` with an engine, sites, blocks and a report."""

from pathlib import Path

import polars as pl
import pytest

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


@pytest.fixture
def parts(tmp_path):
    for at, part in enumerate(pl.read_csv(PUMPS, infer_schema=False).iter_slices(250)):
        part.write_csv(tmp_path / f"part{at}.csv")
    return tmp_path / "part*.csv"


@pytest.fixture
def joining(engine):
    return "--engine", engine.scheduler.address


def test_a_local_cluster_gives_the_same_output(command, parts, tmp_path):
    spread = command("reduce", parts, "--engine", "dask", "--json", "-o", tmp_path / "spread.csv")
    assert spread.json == command("reduce", PUMPS, "--json", "-o", tmp_path / "local.csv").json
    assert (tmp_path / "spread.csv").read_text() == (tmp_path / "local.csv").read_text()


def test_other_commands_on_a_running_cluster(command, parts, joining):
    first, second = pl.read_csv(PUMPS).columns[3:5]
    for arguments in (
        ["inspect"],
        ["regions", "--attributes", first],
        ["check", "--attributes", first, "--ignore", f"{second},{second}"],
        ["reducts", "--count"],
    ):
        spread, local = command(*arguments, parts, *joining), command(*arguments, parts)
        assert spread.status == 0
        assert spread.out == local.out
    assert command("rules", parts, *joining).out == command("rules", parts).out


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_report_and_no_output_over_an_input(command, parts, tmp_path, joining, on_cluster):
    arguments = ["reduce", parts, *(joining if on_cluster else ())]
    result = command(*arguments, "--report", tmp_path / "r.html", "--json").json
    assert result["attributes"][0] in (tmp_path / "r.html").read_text("utf-8")
    before = (tmp_path / "part1.csv").read_text()
    assert "is an input" in command(*arguments, "-o", tmp_path / "part1.csv").err
    assert (tmp_path / "part1.csv").read_text() == before
    assert "same file" in command(*arguments, "-o", tmp_path / "r.html", "--report", tmp_path / "r.html").err


def test_an_unreadable_shard_leaves_no_output(command, parts, tmp_path, joining):
    (tmp_path / "part9.csv").write_bytes(b"\x1f\x8b not gzip after all")
    outcome = command("reduce", parts, *joining, "-o", tmp_path / "out.csv", "--json")
    assert (outcome.status, outcome.out, "part9.csv" in outcome.err) == (2, "", True)
    assert not (tmp_path / "out.csv").exists()


def test_several_files_are_sites_given_a_key(command, tmp_path):
    (tmp_path / "a.csv").write_text("id,a,d\n1,0,x\n2,0,y\n3,1,y\n4,1,x\n")
    (tmp_path / "b.csv").write_text("id,b,d\n4,1,x\n3,0,y\n2,1,y\n1,0,x\n")
    files = tmp_path / "a.csv", tmp_path / "b.csv"
    assert command("reduce", *files, "--key", "id", "--json").json["attributes"] == ["a", "b"]
    refused = command("reduce", *files)
    assert (refused.status, "--key" in refused.err, "glob" in refused.err) == (2, True, True)


def test_a_log_is_cut_into_blocks_first(command, tmp_path, joining):
    lines = (f"{t},{t // 50 % 2 * 9 + t % 3 / 2},{t % 7 / 3},{'ab'[t // 50 % 2]}\n" for t in range(200))
    (tmp_path / "log.csv").write_text("t,heat,hum,state\n" + "".join(lines))
    arguments = "reduce", tmp_path / "log.csv", "--time", "t", "--rows", 10
    assert "200 rows became 20 blocks, and 2 attributes became 1." in command(*arguments).out
    result = command(*arguments, "--json", "-o", tmp_path / "out.csv").json
    assert result == command(*arguments, *joining, "--json").json
    assert "blocks" in result
    assert pl.read_csv(tmp_path / "out.csv").columns == ["heat_min", "heat_max", "state"]
