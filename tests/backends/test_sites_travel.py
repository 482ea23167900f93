"""What passes between sites, and sites on workers of their own."""

import gc
import os
import pickle
import signal
import time

import numpy as np
import polars as pl
import pytest

import reducta
from reducta.backends.cluster.engine import local_cluster
from reducta.backends.sites import network
from reducta.backends.sites.classes import Classes
from reducta.backends.sites.joined import open_sites
from reducta.backends.sites.site import Site
from reducta.runtime.progress import listening
from tests.backends.test_sites import KINDS, assert_same, scattered
from tests.properties import SEARCHES


def saved(sites, folder):
    paths = [str(folder / f"site{at}.parquet") for at in range(len(sites))]
    for site, path in zip(sites, paths, strict=True):
        site.write_parquet(path)
    return paths


@pytest.fixture
def transcript(monkeypatch):
    """Runs a search and returns every question with its answer. No other way leads to a site."""

    def run(*arguments, **options):
        messages, ask = [], network.Network.ask

        def recording(self, questions):
            answers = ask(self, questions)
            messages.extend((site, question, answers[site]) for site, question in questions.items())
            return answers

        with monkeypatch.context() as patch:
            patch.setattr(network.Network, "ask", recording)
            reducta.global_reduct(*arguments, **options)
        return messages

    return run


def contents(message):
    """Everything in a message, as plain values. Anything unforeseen goes in whole, as its pickle."""
    if isinstance(message, pl.DataFrame | pl.Series):
        return [cells.to_list() for cells in pl.DataFrame(message)]
    if isinstance(message, tuple | list):
        return [contents(part) for part in message]
    return message.tolist() if isinstance(message, np.ndarray) else pickle.dumps(message)


def disguised(site):
    """Other values in the reverse order, which make the same rows similar."""
    mirror = {"min": "max", "max": "min"}
    return site.with_columns(
        cells.replace({f"v{code}": f"w{999 - code}" for code in range(99)})
        if cells.dtype == pl.String
        else (1024 - 4 * site[cells.name[:-3] + mirror.get(cells.name[-3:], cells.name[-3:])]).alias(cells.name)
        for cells in site.drop("id", "d")
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("search", SEARCHES)
def test_what_travels_does_not_depend_on_the_values(transcript, tmp_path, kind, search):
    sites = scattered(kind, 5, rows=80)[1]
    options = {"search": search, "numeric": reducta.Bins(2, "width")}
    plain = transcript(saved(sites, tmp_path), "id", **options)
    other = transcript(saved([disguised(site) for site in sites], tmp_path), "id", **options)
    assert {Site.split, Site.sift} & {question[0] for _, question, _ in plain}
    assert contents(plain) == contents(other)


def test_codes_do_not_travel_under_other_names(transcript, tmp_path):
    """Rows of the positive region, here by their values 2, 3 and 4, are not even told apart."""
    first = pl.DataFrame({"id": range(8), "a": [1, 1, 0, 0, 2, 2, 3, 4], "d": [0, 1, 0, 1, 0, 0, 0, 1]})
    paths = saved([first, first.select("id", "d", b=pl.col("id") % 2)], tmp_path)
    classes = next(
        answer for site, question, answer in transcript(paths, "id", keep="a") if question[0] is Site.split and not site
    )
    assert isinstance(classes, Classes)
    assert (classes.rows().tolist(), classes.granules().tolist()) == ([0, 1, 2, 3], [0, 0, 1, 1])


@pytest.mark.parametrize("kind", ["binned", "mixed"])
def test_sites_on_workers(engine, transcript, tmp_path, kind):
    joined, sites = scattered(kind, 5, rows=80)
    paths = saved(sites, tmp_path)
    result = reducta.global_reduct(paths, "id", engine=engine)
    assert_same(result, reducta.find_reduct(reducta.Table(joined)))
    assert {site.worker for site in result.sites} == set(engine.nthreads())
    travelled = transcript(paths, "id", engine=engine)
    assert contents(travelled) == contents(transcript(paths, "id"))
    assert any(question[0] is Site.sift for _, question, _ in travelled) == (kind == "mixed")


def sites_alive():
    gc.collect()
    return sum(type(thing) is Site for thing in gc.get_objects())


def assert_nothing_is_left(engine):
    for _ in range(100):
        if not any(engine.run(sites_alive).values()):
            return
        time.sleep(0.1)
    pytest.fail("A site is still on its worker.")


def test_sites_stay_where_they_are_pinned_and_leave_nothing(engine, tmp_path):
    paths, worker = saved(scattered("nominal", 5, rows=40)[1], tmp_path), sorted(engine.nthreads())[1]
    assert_nothing_is_left(engine)
    with open_sites(paths, "id", engine=engine, workers=dict.fromkeys(paths, worker)):
        assert {address: count for address, count in engine.run(sites_alive).items() if count} == {worker: 3}
    assert_nothing_is_left(engine)
    with pytest.raises(reducta.ReductaError, match="no attribute 'z'"):
        reducta.global_reduct(paths, "id", keep="z", engine=engine)
    assert_nothing_is_left(engine)


def test_a_site_must_be_a_file_that_a_worker_can_read(engine, tmp_path):
    sites = scattered("nominal", 5, rows=40)[1]
    paths = saved(sites, tmp_path)
    (tmp_path / "broken.parquet").write_bytes(b"PAR1\0\0")
    for last, message in [
        (sites[0], "would have to travel"),
        (tmp_path / "absent.csv", "No worker has the file"),
        (tmp_path / "broken.parquet", "broken.parquet"),
    ]:
        with pytest.raises(reducta.ReductaError, match=message):
            reducta.global_reduct([*paths[1:], last], "id", engine=engine)


def test_each_site_finds_its_own_worker_and_losing_it_is_an_error(tmp_path):
    joined, sites = scattered("nominal", 5, rows=80, sites=2)
    with local_cluster(2) as client:
        workers = sorted(client.nthreads())[::-1]
        for name, site, worker in zip(["boiler", "turbine"], sites, workers, strict=True):
            (tmp_path / name).mkdir()
            site.write_csv(tmp_path / name / f"{name}.csv")
            client.run(os.chdir, tmp_path / name, workers=[worker])
        result = reducta.global_reduct(["boiler.csv", "turbine.csv"], "id", engine=client)
        assert [site.worker for site in result.sites] == workers
        assert_same(result, reducta.find_reduct(reducta.Table(joined)))

        doomed = [client.run(os.getpid)[workers[1]]]

        def kill_in_mid_search(activity):
            if activity.startswith("Choosing") and doomed:
                os.kill(doomed.pop(), signal.SIGKILL)

        with listening(kill_in_mid_search), pytest.raises(reducta.ReductaError, match="worker of the site 'turbine"):
            reducta.global_reduct(["boiler.csv", "turbine.csv"], "id", engine=client)
