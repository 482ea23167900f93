"""Give text columns their real types, and mark their gaps."""

import polars as pl

GAP_MARKS = ("?", "*", "")


def typed(frame: pl.DataFrame) -> pl.DataFrame:
    text = [series for series in frame if series.dtype in (pl.String, pl.Categorical, pl.Enum)]
    return frame.with_columns(_typed_text(series) for series in text) if text else frame


def _typed_text(series: pl.Series) -> pl.Series:
    cells = series.cast(pl.String).str.strip_chars()
    cells = cells.set(cells.is_in(GAP_MARKS).fill_null(False), None)
    if series.dtype == pl.String:
        for dtype in (pl.Int64, pl.Float64):
            numbers = cells.cast(dtype, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers
    return cells
