"""What every suite shares: timing, peers in environments of their own, public tables, and the result rows."""

import io
import json
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

RELEASED = "f59c047"
_ROOT = Path(__file__).parents[1]
SOURCE = _ROOT / "src"


class Result(NamedTuple):
    """One line of a suite's table. `met` is None where there is no target."""

    case: str
    ours: str
    other: str
    ratio: str
    target: str = ""
    met: bool | None = None


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{figure(seconds * scale)} {unit}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def faster(case: str, ours: float, other: float, name: str, at_least: float | None = None) -> Result:
    target = (f"≥ {at_least:,g}×", other / ours >= at_least) if at_least else ("", None)
    ratio = f"{figure(other / ours)}× faster" if ours <= other else f"{figure(ours / other)}× **slower**"
    return Result(case, duration(ours), f"{name} {duration(other)}", ratio, *target)


def within(case: str, ours: float, other: float, name: str, at_most: float | None = None) -> Result:
    target = (f"≤ {at_most:g}×", ours / other <= at_most) if at_most else ("", None)
    return Result(case, duration(ours), f"{name} {duration(other)}", f"{figure(ours / other)}× the time", *target)


def best_time(work: Callable[[], object], budget: float = 1.0, most: int = 200) -> float:
    """The best of as many runs as fit `budget` seconds, and at least two unless the first took a minute."""
    times: list[float] = []
    while len(times) < 2 or (len(times) <= most and sum(times[1:]) < budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if times[0] > 60:
            break
    return min(times)


def run_peer(script: str, requirements: Sequence[str], *arguments: object) -> Any:
    """Run `peers/<script>` in an environment of its own, and return the JSON on its last line."""
    wanted = [word for requirement in requirements for word in ("--with", requirement)]
    command = ["uv", "run", "--quiet", "--no-project", "--isolated", "--python", sys.executable, *wanted, "python"]
    output = subprocess.run(
        [*command, Path(__file__).parent / "peers" / script, *map(str, arguments)],
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    )
    return json.loads(output.stdout.splitlines()[-1])


@cache
def released_source() -> Path:
    """The `src` folder of the last release, from this repository's history. It is kept, with its compiled kernels."""
    folder = _ROOT / ".released" / RELEASED
    if not folder.exists():
        archive = subprocess.run(["git", "archive", RELEASED, "src"], cwd=_ROOT, check=True, stdout=subprocess.PIPE)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as packed:
            packed.extractall(folder, filter="data")
    return folder / "src"


def run_under(source: Path, script: str, *arguments: object) -> Any:
    """Run `peers/<script>` with the Reducta in `source`, and return the JSON on its last line."""
    command = [sys.executable, _ROOT / "benchmarks/peers" / script, *map(str, arguments)]
    path = {"PYTHONPATH": os.pathsep.join(map(str, (source, _ROOT)))}
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | path)
    return json.loads(output.stdout.splitlines()[-1])


def public_tables(*patterns: str) -> list[Path]:
    """The public tables that match, under `data/` in the shared folder; none, with a notice, if that is not set."""
    if not os.environ.get("REDUCTA_SHARED"):
        print(f"Skipping {', '.join(patterns)}: REDUCTA_SHARED is not set.", file=sys.stderr)
        return []
    return [path for pattern in patterns for path in sorted(Path(os.environ["REDUCTA_SHARED"], "data").glob(pattern))]
