"""Have the workers read all files, with one type for each column."""

import os
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster import pieces
from reducta.backends.cluster.files import Files, listed_files, parts_of
from reducta.backends.cluster.pieces import Digest, Piece, Request
from reducta.backends.cluster.tasks import Cluster, Future
from reducta.encoding.encoder import ignored_columns, resolved
from reducta.errors import ReductaError
from reducta.io import Source, Survey, agree, conform
from reducta.io.files import named_notices
from reducta.io.findings import without_repeats
from reducta.io.shards import is_conformed
from reducta.runtime.progress import report

_MOST_ROWS = (1 << 31) - 1  # so that a total over pairs of rows fits 64 bits
_WORTH_BUNDLING, _SMALLEST_BUNDLE, _MOST_BUNDLES = 1 << 26, 1 << 21, 64  # bytes in all, bytes of a piece


class Intake(NamedTuple):
    """The lists have an entry for each piece that has rows with a decision."""

    files: Files
    bundles: list[list[Future]]
    """Each bundle's pieces."""
    bundle_of: dict[str, int]
    """Where a column is, if not in the first."""
    digests: list[Digest]
    heading: Source
    """The columns, with all that reading has to say about them, and no rows."""
    undecided: NDArray[np.intp]

    @property
    def rows(self) -> int:
        return sum(digest.rows for digest in self.digests)

    @property
    def spans(self) -> list[slice]:
        """The rows of each piece."""
        return [slice(*span) for span in pairwise(accumulate((digest.rows for digest in self.digests), initial=0))]

    def cells(self, cluster: Cluster, names: Sequence[str]) -> list[Future]:
        """Each piece's frame of these columns."""
        bundles = [self.bundles[at] for at in {self.bundle_of.get(name, 0) for name in names}]
        return [
            cluster.submit(pieces.cells_of, *own, names=names, checksum=digest.checksum)
            for digest, *own in zip(self.digests, *bundles, strict=True)
        ]


def take_in(cluster: Cluster, path: str | os.PathLike[str], request: Request) -> Intake:
    """Each file is read by its own types, and again only where those turn out not to be the table's."""
    workers = cluster.workers()
    parts = cluster.fetch(cluster.submit(parts_of, files=listed_files(cluster, path)))
    report(f"Reading {path} on the workers")

    def read(at: int, agreed: Survey | None = None) -> list[Future]:
        """The digest, and then the bundles."""
        near = workers[at % len(workers)]
        piece = cluster.submit(pieces.read_piece, near=near, part=parts[at], request=request, agreed=agreed)
        return [cluster.derive(pieces.digest_of, piece), piece]

    def bundled(digest: Future, piece: Future) -> list[Future]:
        if not bundle_of:
            return [digest, piece]
        count = 1 + max(bundle_of.values())
        return [digest, *cluster.items(cluster.derive(Piece.split, piece, bundle_of=bundle_of, count=count), count)]

    started = [read(at) for at in range(len(parts))]
    for own in started:
        if (first := cluster.fetch(own[0])).rows:
            break
    del own  # or it would keep its piece whole
    if first.rows and not first.survey.conventions.unnamed:  # a misspelt name is refused before the other files are in
        names = first.heading.names
        ignored_columns(resolved(names, request.options)[0], *request.decision_names(names))
    bundle_of = _plan_bundles(first.sizes, len(parts))
    started = [bundled(*own) for own in started]
    digests: list[Digest] = cluster.gather([own[0] for own in started])

    agreed = agree([digest.survey for digest in digests]) if len(parts) > 1 else first.survey
    if not agreed.rows:
        raise ReductaError(f"{path} has no rows.")
    if agreed.rows > _MOST_ROWS:
        raise ReductaError(f"A table can have at most {_MOST_ROWS:,} rows, and {path} has {agreed.rows:,}.")
    if odd := {
        at: bundled(*read(at, agreed)) for at, one in enumerate(digests) if not is_conformed(one.survey, agreed)
    }:
        started = [odd.get(at, own) for at, own in enumerate(started)]
        digests = cluster.gather([own[0] for own in started])

    starts = list(accumulate((digest.survey.rows for digest in digests), initial=0))
    files = Files(parts, request.reading, agreed, starts)
    filled = [own[1:] for own, digest in zip(started, digests, strict=True) if digest.rows]
    return Intake(
        files,
        [list(bundle) for bundle in zip(*filled, strict=True)],
        bundle_of,
        [digest for digest in digests if digest.rows],
        _joined([conform(digest.heading, agreed) for digest in digests], files),
        np.concatenate([digest.undecided + first for digest, first in zip(digests, starts, strict=False)]),
    )


def _plan_bundles(sizes: dict[str, int], parts: int) -> dict[str, int]:
    """Where cells may not fit in memory, a few columns at a time must come back from disk without the others."""
    size = sum(sizes.values())
    count = min(size // _SMALLEST_BUNDLE, len(sizes), _MOST_BUNDLES) if size * parts > _WORTH_BUNDLING else 0
    return {name: 1 + at * count // len(sizes) for at, name in enumerate(sizes)} if count > 1 else {}


def _joined(headings: list[Source], files: Files) -> Source:
    notices = (named_notices(one) if files.are_several else one.notices for one in headings)
    return Source(
        headings[0].cells,
        tuple(dict.fromkeys(path for heading in headings for path in heading.paths)),
        without_repeats(chain.from_iterable(notices)),
        doubts={name: doubt for heading in headings for name, doubt in heading.doubts.items()},
        conventions=files.agreed.conventions,
    )
