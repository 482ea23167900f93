"""Dask clusters of real worker processes, on loopback."""

import pytest

from reducta.backends.cluster.engine import local_cluster


@pytest.fixture(scope="session")
def engine():
    """A client of two workers that all tests share. A test that kills a worker starts a `local_cluster` of its own."""
    with local_cluster(2) as client:
        yield client


@pytest.fixture(params=["counted", "shuffled"])
def spread_out(request, monkeypatch):
    """Treat a small table as a large one is: counted for as long as can be, or shuffled as early as can be."""
    monkeypatch.setattr("reducta.backends.cluster.structures._FEW_CELLS", 0)
    monkeypatch.setattr("reducta.backends.cluster.shuffle._FEW_ROWS", 0)
    if request.param == "shuffled":
        monkeypatch.setattr("reducta.backends.cluster.partition._FEWEST_COUNTERS", 12)
        monkeypatch.setattr("reducta.backends.cluster.partition._BLOCKS_PER_WORKER", 2)
