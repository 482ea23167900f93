import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from reducta import cli
from tests.cluster_fixtures import engine  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public tables and outside answers."""
    if not os.environ.get("REDUCTA_SHARED"):
        pytest.skip("REDUCTA_SHARED is not set, so the public tables are not available")
    return Path(os.environ["REDUCTA_SHARED"])


@pytest.fixture(scope="session")
def expected(shared):
    """Other programs' answers, each with the `path` of its table."""
    answers = map(json.loads, (shared / "expected/reducts.jsonl").read_text().splitlines())
    return [answer | {"path": shared / "data" / answer["file"]} for answer in answers]


@pytest.fixture(scope="session")
def papers():
    """The worked examples."""
    return Path(__file__).parents[1] / "examples/papers"


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    """Work in a new folder that holds a copy of `examples/`."""
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        status = cli.run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run
