from pathlib import Path

import numpy as np
import polars as pl
from hypothesis import strategies as st

import reducta
from reducta import Table

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


def mixed_frame(rng, rows, gaps, noise=0.0, values=7):
    low = rng.integers(0, 12, rows)
    frame = pl.DataFrame(
        {
            "text": rng.choice([f"v{at}" for at in range(values)], rows),
            "grade": rng.integers(0, 4, rows),
            "flag": rng.random(rows) < 0.5,
            "size": rng.normal(size=rows).round(1),
            "span": [f"[{end},{end + rng.integers(1, 4)}]" for end in low],
        }
    )
    score = frame.select((pl.col("text") > "v1") + pl.col("grade") * (pl.col("size") > 0) + pl.col("flag")).to_series()
    labels = np.where(rng.random(rows) < noise, rng.integers(0, 3, rows), (score.to_numpy() + (low > 6)) % 3)
    frame = frame.with_columns(cells.set(pl.Series(rng.random(rows) < gaps), None) for cells in frame)
    return frame.with_columns(d=pl.Series(np.array(["x", "y", "z"])[labels]))


@st.composite
def cases(draw):
    """A frame, its table, and new rows with gaps and unseen values."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([1, 5, 20, 60, 200]))
    frame = mixed_frame(rng, rows, draw(st.sampled_from([0, 0.05, 0.3])), draw(st.sampled_from([0, 0.2])))
    options = {
        "missing": draw(st.sampled_from(["tolerate", "value"])),
        "numeric": draw(st.sampled_from([reducta.Bins(), reducta.Bins(4), reducta.Radius(0.3)])),
        "ignore": draw(st.sets(st.sampled_from(frame.columns[:-1]))),
    }
    include = set(frame.columns[:-1]) - options["ignore"]
    return frame, Table(frame, include=include, **options), mixed_frame(rng, 60, 0.2, values=9)
