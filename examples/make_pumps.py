"""Write pumps.csv: simulated inspections of 600 pumps, whose state follows from three of the columns."""

from pathlib import Path

import numpy as np
import polars as pl

rng = np.random.default_rng(7)
rows = 600
vibration = rng.gamma(4, 0.8, rows).round(1)
temperature = rng.normal(68, 8, rows).round()
seal = rng.choice(["dry", "damp", "leaking"], rows, p=[0.7, 0.2, 0.1])
pumps = {
    "serial": [f"P-{1000 + row}" for row in range(rows)],
    "site": rng.choice(["north", "south", "harbour"], rows),
    "stages": rng.integers(1, 5, rows),
    "age_years": rng.uniform(0, 20, rows).round(1),
    "flow_m3h": rng.normal(120, 25, rows).round(1),
    "vibration_mms": vibration,
    "noise_db": (70 + 2 * vibration + rng.normal(0, 3, rows)).round(1),
    "bearing_c": temperature,
    "current_a": (20 + temperature / 4 + rng.normal(0, 2, rows)).round(1),
    "seal": seal,
    "serviced": rng.choice(["yes", "no"], rows),
    "state": np.select(
        [(vibration > 4.5) & (temperature > 70), seal == "leaking", (vibration > 4.5) | (temperature > 80)],
        ["fault", "fault", "worn"],
        "good",
    ),
}
pl.DataFrame(pumps).write_csv(Path(__file__).with_name("pumps.csv"))
