"""Cut a numeric column that is too tall to bring together. No worker sorts more than a run of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from reducta.backends.cluster.intake import Intake
from reducta.backends.cluster.pieces import Fitted, Piece
from reducta.backends.cluster.ranked_cuts import cuts_of
from reducta.backends.cluster.runs import RankedColumn, Run
from reducta.backends.cluster.spread import groups_of
from reducta.backends.cluster.tasks import Cluster, Future
from reducta.backends.cluster.whole_columns import fits_a_worker
from reducta.encoding import Column
from reducta.encoding.columns import as_numbers
from reducta.encoding.cuts import Floats, bin_codes
from reducta.encoding.encoded import Codes
from reducta.encoding.identifiers import fraction_identifier, number_identifier
from reducta.encoding.options import TableOptions
from reducta.notices import Notice
from reducta.relations import Bins

_TALL = 1 << 22  # rows; below this, moving a column costs less than the rounds of questions about it
_BYTES_TO_SORT_A_ROW = 32
_STRETCHES, _STRETCH_ROWS = 32, 1024


def is_tall(cluster: Cluster, cells: pl.Series, rows: int, options: TableOptions) -> bool:
    """For a column that is not known to have few values. Only the type of `cells` counts."""
    is_numeric = cells.dtype.is_integer() or cells.dtype.is_float()
    is_binned = is_numeric and isinstance(options.numeric, Bins) and not options.is_nominal(cells.name)
    return is_binned and (rows >= _TALL or not fits_a_worker(cluster, rows))


def fit_tall(
    cluster: Cluster, intake: Intake, name: str, labels: list[Future], classes: int, options: TableOptions
) -> tuple[Column, list[Future]]:
    """The column, and each piece's codes if it is an attribute. With no `labels`, the cuts ignore the decision."""
    bins, rows = options.numeric, intake.rows
    assert isinstance(bins, Bins)
    labels = labels if bins.method == "mdl" else []
    pieces, checksums = intake.bundles[intake.bundle_of.get(name, 0)], [one.checksum for one in intake.digests]
    runs = [
        cluster.submit(
            _run_of,
            [pieces[at] for at in group],
            [labels[at] for at in group if labels],
            near=worker,
            name=name,
            classes=classes,
            checksums=[checksums[at] for at in group],
        )
        for worker, group in groups_of(cluster, pieces, [one.rows * _BYTES_TO_SORT_A_ROW for one in intake.digests])
    ]

    def ask(method: Callable[..., Any], **arguments: Any) -> list[Any]:
        return cluster.gather([cluster.derive(method, run, **arguments) for run in runs])

    column = RankedColumn(ask)
    if name not in options.include and (reason := _identifier(name, column, intake.heading.frame[name].dtype)):
        return Column(name, "identifier", note=reason), []
    cuts, method = cuts_of(column, bins, rows, bool(labels))
    codes = [
        cluster.derive(_coded, piece, name=name, cuts=cuts, checksum=checksum)
        for piece, checksum in zip(pieces, checksums, strict=True)
    ]
    return Column(name, "binned", cuts=tuple(cuts.tolist()), gaps=rows - column.filled, note=method), codes


def _identifier(name: str, column: RankedColumn, dtype: pl.DataType) -> Notice | None:
    """Why the column is an identifier, if nine in ten stretches of its sorted numbers are."""
    whole = dtype.is_integer() or all(column.ask(Run.is_whole))
    reasons = [
        number_identifier(name, np.unique(ordered), len(ordered)) if whole else fraction_identifier(name, ordered)
        for ordered in column.stretches(_STRETCHES, _STRETCH_ROWS)
    ]
    found = [reason for reason in reasons if reason]
    return found[0] if 10 * len(found) >= 9 * len(reasons) else None


def _numbers(piece: Piece, name: str, checksum: int) -> Floats:
    return as_numbers(name, piece.checked(checksum).cells(name))


def _run_of(pieces: list[Piece], labels: list[Codes], name: str, classes: int, checksums: list[int]) -> Run:
    numbers = np.concatenate([_numbers(piece, name, own) for piece, own in zip(pieces, checksums, strict=True)])
    return Run(numbers, np.concatenate(labels) if labels else None, classes)


def _coded(piece: Piece, name: str, cuts: Floats, checksum: int) -> Fitted:
    return {name: bin_codes(np.require(_numbers(piece, name, checksum), np.float64, ("C", "W")), cuts)}
