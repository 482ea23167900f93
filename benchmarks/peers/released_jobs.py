"""Time jobs that use only released names, under whichever Reducta is on the path. Prints seconds as JSON."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import best_time
from tests.tables import planted


def intervals(rows, columns, rng):
    centres, widths = rng.normal(size=(rows, columns)), rng.uniform(0.4, 1.1, (rows, columns))
    ends = {f"s{at}_{end}": centres[:, at] + sign * widths[:, at] for at in range(columns) for end, sign in ENDS}
    return pl.DataFrame(ends | {"d": (centres[:, :3].sum(axis=1) > 0).astype(int)})


def jobs(folder):
    rng = np.random.default_rng(0)
    tall, noisy, small, wide = planted(1_000_000), planted(300_000, noise=0.1), planted(100, 16), planted(2000, 5000)
    numbers = rng.normal(size=(200_000, 30))
    signs = (numbers[:, :3].sum(axis=1) > 0).astype(int)
    holed = np.where(rng.random((200_000, 50)) < 0.01, np.nan, tall[0][:200_000])
    spans, random = intervals(3000, 50, rng), (rng.integers(0, 4, (1000, 25)), rng.integers(0, 2, 1000))
    levels = pl.DataFrame(
        {f"a{at}@{up + 1}": tall[0][:, at] >> up for at in range(8) for up in range(2)} | {"d": tall[1]}
    )
    words = np.array(["low", "middling", "high", "unusually high"])[noisy[0][:, :20]]
    for name, cells in {"whole": noisy[0], "fractions": numbers.round(4), "words": words}.items():
        pl.DataFrame(cells).with_columns(d=pl.Series(noisy[1][: len(cells)])).write_csv(folder / f"{name}.csv")
    frame = pl.DataFrame(noisy[0][:, :24]).with_columns(d=pl.Series(tall[1][:300_000]), id=pl.int_range(300_000))
    sites = [frame.select("id", "d", *frame.columns[at : at + 8]) for at in (0, 8, 16)]
    six = [f"x{at}" for at in (0, 3, 5, 7, 11, 13)]
    rules = reducta.induce_rules(reducta.Table(*tall), six)
    command = [sys.executable, "-m", "reducta", "reduce", Path(__file__).parents[2] / "examples/pumps.csv"]

    def reduct(*table, search="forward", **options):
        return lambda: reducta.find_reduct(reducta.Table(*table, **options), search=search)

    return {
        "reduct, 1,000,000 × 50": reduct(*tall),
        "reduct, `core-first`": reduct(*tall, search="core-first"),
        "reduct, `backward`": reduct(*tall, search="backward"),
        "reduct, noisy labels, 300,000 × 50": reduct(*noisy),
        "reduct, 100 × 16": reduct(*small),
        "reduct, 2,000 × 5,000": reduct(*wide),
        "reduct, fractions, 200,000 × 30": reduct(numbers, signs),
        "reduct, 1% missing, 200,000 × 50": reduct(holed, tall[1][:200_000]),
        "reduct, `Overlap`, 3,000 × 50": reduct(spans),
        "reduct, `Dominance`, 3,000 × 50": reduct(spans, intervals=reducta.Dominance(0.2)),
        "reduct, `Radius`, 3,000 × 30": reduct(numbers[:3000], signs[:3000], numeric=reducta.Radius()),
        "positive region, 3,000 × 50": lambda: reducta.approximate(reducta.Table(spans, intervals=reducta.Dominance())),
        "count reducts, 1,000 × 25": lambda: reducta.count_reducts(reducta.Table(*random)),
        "shortest reduct, 1,000 × 25": lambda: reducta.shortest_reduct(reducta.Table(*random)),
        "optimal scale, 1,000,000 × 8 × 2": lambda: reducta.MultiScale(levels, "d").optimal_scale(),
        "three sites, 300,000 × 24": lambda: reducta.global_reduct(sites, "id", "d"),
        "read whole numbers": lambda: reducta.read(folder / "whole.csv"),
        "read fractions": lambda: reducta.read(folder / "fractions.csv"),
        "read words": lambda: reducta.read(folder / "words.csv"),
        "rules from six columns, 1,000,000 rows": lambda: reducta.induce_rules(reducta.Table(*tall), six),
        "predict 1,000,000 rows": lambda: rules.predict(tall[0]),
        "`reducta reduce`, 600 rows": lambda: subprocess.run(command, check=True, capture_output=True),
    }


ENDS = (("min", -1), ("max", 1))

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps({name: best_time(job, budget=0.7) for name, job in jobs(Path(scratch)).items()}))
