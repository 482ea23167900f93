"""A sample in this process, of files that were streamed past it."""

from collections.abc import Iterator, Sequence

import polars as pl

from reducta.backends.base import in_order
from reducta.backends.local import Local
from reducta.encoding import Column
from reducta.io.streaming import Scan


class Sampled(Local):
    """Every result is of the sample, but chosen columns are written for all rows of the files."""

    def __init__(self, sample: Local, scan: Scan) -> None:
        super().__init__(sample.source, sample.encoding, sample.options)
        self._scan = scan

    def parts(self, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        names = in_order(self.source.names, columns)
        return (piece.original(names) for piece in self._scan.pieces())
