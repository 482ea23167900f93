"""Dask clusters of real worker processes, on loopback."""

import pytest

from reducta.backends.cluster.engine import local_cluster


@pytest.fixture(scope="session")
def engine():
    """A client of two workers that all tests share. A test that kills a worker starts a `local_cluster` of its own."""
    with local_cluster(2) as client:
        yield client
