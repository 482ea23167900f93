"""Kernels and their cache. These tests are also the ones that fail when Numba's insides change."""

import pickle
import shutil
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

import reducta
from reducta.granules.scoring import histogram_total
from reducta.runtime import linking
from reducta.runtime.bits import lowest_bit
from reducta.runtime.jit import inline, kernel
from tests.runtime.processes import python

# Prints where the package is, an answer, and whether anything was compiled.
PROBE = """
import numpy, reducta
from reducta.runtime import bits, jit
compiled = []
with jit.on_first_compile(lambda: compiled.append(True)):
    print(reducta.__file__, bits.lowest_bit(numpy.uint64(8)), bool(compiled))
"""


@pytest.fixture
def installed(tmp_path):
    """A copy of the package, and a function that says whether a new process has to compile."""
    package = tmp_path / "reducta"
    shutil.copytree(Path(reducta.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))

    def compiles(**environment):
        defaults = {"PYTHONPATH": tmp_path, "NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": tmp_path / "personal"}
        file, answer, compiled = python(PROBE, **defaults | environment).rsplit(maxsplit=2)
        assert (Path(file).parent, answer) == (package, "3")
        return compiled == "True"

    return package, compiles


def test_a_change_to_any_module_compiles_again_and_clears_the_old_code(installed):
    package, compiles = installed
    assert compiles()
    (old,) = package.rglob("*.nbc")
    with (package / "phrasing.py").open("a") as module:
        module.write("# no kernel is near this\n")
    assert compiles()
    assert not old.exists()


def test_a_process_that_outlives_an_upgrade_saves_nothing(installed, tmp_path):
    package, _ = installed
    upgrade = f"import reducta.runtime.bits; open({str(package / 'runtime/bits.py')!r}, 'a').write('# newer')"
    assert python(upgrade + PROBE, PYTHONPATH=tmp_path, NUMBA_CACHE_DIR=tmp_path).endswith("3 True")
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_damaged_cache_costs_one_recompile(installed):
    package, compiles = installed
    assert compiles()
    (file,) = package.rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-100], whole[:1000] + bytes(50) + whole[1050:]):
        file.write_bytes(damaged)
        assert compiles()
    assert not compiles()


def test_the_personal_folder_stands_in_and_no_folder_is_needed(installed, tmp_path):
    package, compiles = installed
    (package / "__pycache__").touch()  # a file where the folder should be stops even the superuser
    assert (compiles(), compiles()) == (True, False)
    assert list((tmp_path / "personal").rglob("*.nbc"))
    assert compiles(NUMBA_CACHE_DIR=package / "__pycache__/below")


def test_a_full_disk_leaves_nothing_behind(tmp_path):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert python(limit + PROBE, NUMBA_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1).endswith("3 True")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@inline
def _at_least(value, floor):
    return max(value, floor)


@kernel
def _raised(values):
    raised = np.zeros(len(values), np.int16)
    for at in range(len(values)):
        raised[at] = _at_least(values[at], 2) + _at_least(values[at], 3)
    return raised


def test_a_kernel_serves_python_other_kernels_and_the_users_own_numba_code():
    assert _raised(np.arange(5)).tolist() == [5, 5, 5, 6, 8]
    assert _at_least(1, 2) == 2
    assert numba.njit(lambda n: _raised(np.arange(n)).sum() + np.zeros(n, np.int16).sum() + max(n, 2))(5) == 34
    assert pickle.loads(pickle.dumps(lowest_bit)) is lowest_bit


def test_code_from_outside_the_package_is_never_kept(tmp_path, monkeypatch):
    class Formula(NamedTuple):
        factor: int

        def row_loss(self, size, own, classes, most):
            return self.factor

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert histogram_total(np.array([2, 3], np.uint32), 1, np.array([0, 2], np.uint32), Formula(7)) == 35
    assert _raised(np.arange(1, dtype=np.int8)).tolist() == [5]
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.skipif(numba.version_info.short < (0, 62), reason="an older Numba compiles in its usual way")
def test_callees_are_not_assembled_alone(tmp_path):
    assert linking.SUPPORTED, "Run the tests and the first_run benchmark with this Numba, then widen SUPPORTED."
    code = """
import numpy, tests.runtime.test_compiling as here
here._raised(numpy.arange(5))
(callee,) = here._at_least._callee.overloads.values()
(caller,) = here._raised.overloads.values()
print(caller.library._compiled, callee.library._compiled)
"""
    assert python(code, NUMBA_CACHE_DIR=tmp_path) == "True False"


def test_importing_compiles_nothing(tmp_path):
    code = """
import importlib, pkgutil, reducta
for module in pkgutil.walk_packages(reducta.__path__, "reducta."):
    importlib.import_module(module.name)
"""
    python(code, NUMBA_CACHE_DIR=tmp_path)
    assert not list(tmp_path.iterdir())
