"""Lay out the curve and the timeline, in percent of their boxes from the top left."""

from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.phrasing import amount
from reducta.reporting.profiles import Palette
from reducta.validation import Evaluation
from reducta.validation import verdict as words

_MOST_SLICES = 300
_TIME_TICKS = 4


def curve(evaluation: Evaluation, chosen: int) -> dict[str, Any] | None:
    """The held-out score against the number of attributes, between the trivial guess and all attributes."""
    points = evaluation.curve
    if len(points) < 2:
        return None
    scores = [*(point.score for point in points), evaluation.all_columns.score]
    ticks = _ticks(max(min(scores), -1), max(*scores, points[0].score + 0.1))  # R² has no floor

    def height(score: float) -> float:
        return round(float(np.clip(100 * (ticks[-1] - score) / (ticks[-1] - ticks[0]), 0, 100)), 2)

    most, is_number = points[-1].size, evaluation.reduct.r2 is not None
    return {
        "metric": words.capitalised(words.metric(evaluation)),
        "caption": f"{words.meaning(evaluation)} {words.choosing(evaluation)}",
        "ticks": [(height(tick), f"{tick:.2f}" if is_number else f"{tick:.0%}") for tick in ticks],
        "sizes": [(100 * size / most, f"{size:.0f}") for size in _ticks(0, most, least=1) if size <= most],
        "points": [
            {"size": point.size, "text": words.score_text(evaluation, point.score)}
            | {"x": round(100 * point.size / most, 2), "y": height(point.score)}
            | {"top": height(point.score + point.noise), "bottom": height(point.score - point.noise)}
            for point in points
        ],
        "guess": height(points[0].score),
        "all": height(scores[-1]),
        "stop": 100 * chosen / most if 0 < chosen < most else None,
    }


def _ticks(low: float, high: float, least: float = 0) -> list[float]:
    """Round numbers that span these two, in at most seven steps."""
    rough = max((high - low) / 6, least) or 1.0
    power = 10 ** np.floor(np.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    first, last = np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)
    return (np.arange(first, max(last, first + 1) + 1) * step + 0.0).tolist()


def timeline(evaluation: Evaluation) -> dict[str, Any] | None:
    """A log's decision and its held-out predictions, in slices of equally many rows."""
    rows = evaluation.predictions
    if "time" not in rows.columns:
        return None
    rows = rows.sort(*["group"] * ("group" in rows.columns), "time", maintain_order=True)
    count = min(_MOST_SLICES, len(rows))
    slices, held = np.arange(len(rows)) * count // len(rows), rows["fold"].is_not_null().to_numpy()
    marks = np.unique(np.linspace(0, len(rows) - 1, _TIME_TICKS).round().astype(int)).tolist()
    notes = {
        "Rows stand side by side in order of time": True,
        ", one group after another": "group" in rows.columns,
        f", about {round(len(rows) / count):,} to a slice": len(rows) >= 1.5 * count,
        ". Each prediction was made without its own row": evaluation.split != "time",
        ". Each period was predicted from those before it, so the first has no prediction": evaluation.split == "time",
    }
    caption = "".join(note for note, applies in notes.items() if applies) + "."
    chart = {"slices": count, "caption": caption, "times": [_when(rows["time"][at]) for at in marks]}
    series = {"actual": (slices, rows["actual"]), "predicted": (slices[held], rows["predicted"].drop_nulls())}
    if evaluation.reduct.r2 is not None:
        return chart | _lines(series, count)
    assert evaluation.table.decision is not None
    palette, label_of = Palette(evaluation.table), {one: at for at, one in enumerate(evaluation.table.decision.values)}
    strips = {
        name: _strip(palette.shares(where, np.array([label_of[one] for one in values]), count))
        for name, (where, values) in series.items()
    }
    return chart | {"classes": palette.names, "strips": strips}


def _strip(shares: NDArray[np.float64]) -> list[str]:
    """The path of each colour, with the rarest at the bottom and drawn last."""
    tops = 100 - 100 * np.cumsum(shares[:, ::-1], axis=1)[:, ::-1]
    return ["M0 100" + "".join(f"V{top:.0f}h1" for top in colour) + "V100z" for colour in tops.T.clip(0)]


def _lines(series: dict[str, tuple[NDArray[np.intp], pl.Series]], count: int) -> dict[str, Any]:
    means = {}
    for name, (where, values) in series.items():
        filled = np.unique(where)
        means[name] = filled, np.bincount(where, values.to_numpy())[filled] / np.bincount(where)[filled]
    drawn = np.concatenate([values for _, values in means.values()])
    ticks = _ticks(drawn.min(), drawn.max())
    scale = 100 / (ticks[-1] - ticks[0])
    return {
        "ticks": [((ticks[-1] - tick) * scale, amount(tick, 10)) for tick in ticks],
        "lines": {
            name: " ".join(f"{at + 0.5},{(ticks[-1] - one) * scale:.1f}" for at, one in zip(*points, strict=True))
            for name, points in means.items()
        },
    }


def _when(time: Any) -> list[str]:
    """One line, or a date above a time of day."""
    if isinstance(time, datetime):
        return [f"{time:%Y-%m-%d}", f"{time:%H:%M}"]
    return [amount(time, 12) if isinstance(time, int | float) else str(time)]
