"""A level for each attribute such that none can get coarser.

A combination is a tuple of levels from 0, in which an attribute's depth stands for dropping it.
"""

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.granules import Granules, Partition
from reducta.measures import POSITIVE, Signature
from reducta.runtime.jit import kernel
from reducta.runtime.progress import report
from reducta.scales.snapshot import Snapshot
from reducta.search.pruning import needed

Combination = tuple[int, ...]
Levels = NDArray[np.int8]


def _consistent_root(snapshot: Snapshot, kind: Signature) -> Partition:
    """With signatures for decisions the table is consistent, and a combination must leave no granule impure."""
    signatures, labels = np.unique(snapshot.signatures(kind), return_inverse=True)
    return Partition.of(snapshot.encoded.relabel(labels, len(signatures)))


def _decides(granules: Granules) -> bool:
    return granules.within(POSITIVE, 0)


def one_combination(snapshot: Snapshot, kind: Signature) -> Combination:
    """From the optimal scale, coarsen by one level each attribute that allows it, the last first, until none does."""
    depths, combination = snapshot.depths, list(snapshot.depths)
    if len(snapshot):
        report("Coarsening each attribute")
        scale = snapshot.consistent_levels(kind) - 1
        # The finest go first, while the coarser levels of their attribute are still there to stand in for them.
        offered = {
            snapshot.first_column[at] + level: (at, level)
            for level in range(max(depths) - 1, -1, -1)
            for at, depth in enumerate(depths)
            if min(scale, depth - 1) <= level < depth
        }
        root = _consistent_root(snapshot, kind)
        for column in needed(_decides, root, list(offered)):
            at, combination[at] = offered[column]
    return tuple(combination)


def all_combinations(snapshot: Snapshot, kind: Signature, limit: int) -> list[Combination]:
    """Keep the coarsest combinations that no failure seen so far rules out, and test each for a new failure.

    This is Berge's rule on levels. Enumerating reducts of all levels' columns would also list every finer variant of
    each answer, exponentially many.
    """
    depths = np.array(snapshot.depths, np.int8)
    if len(snapshot) == 0:
        return [tuple(snapshot.depths)]
    root, first_column = _consistent_root(snapshot, kind), np.array(snapshot.first_column[:-1])
    # Candidates that have passed stay at the front: no failure rules them out, so none is replaced.
    candidates, passed = depths[None].copy(), 0
    while passed < len(candidates):
        report(f"Found {passed:,} combinations")
        levels = candidates[passed]
        partition = root.refine((first_column + levels)[levels < depths].tolist())
        if _decides(partition):
            passed += 1
        else:
            candidates = _finer_somewhere(candidates, _finest_failure(partition, levels, first_column), limit)
    return sorted(map(tuple, candidates.tolist()), key=lambda one: (np.count_nonzero(one < depths), -sum(one), one))


def _finest_failure(partition: Partition, levels: Levels, first_column: NDArray[np.intp]) -> Levels:
    """Refine a failing combination for as long as it still fails. The finer it gets, the fewer ways out there are."""
    levels = levels.copy()
    for attribute in range(len(levels)):
        while levels[attribute] > 0:
            finer = partition.refine([int(first_column[attribute] + levels[attribute]) - 1])
            if _decides(finer):
                break
            partition, levels[attribute] = finer, levels[attribute] - 1
    return levels


def _finer_somewhere(candidates: Levels, failure: Levels, limit: int) -> Levels:
    """Refine the candidates that are nowhere finer than a failing combination, each in every least way."""
    escapes = (candidates < failure).any(axis=1)
    parts, missing = [candidates[escapes]], candidates[~escapes]
    count = len(parts[0])
    for attribute in np.flatnonzero(failure).tolist():
        rivals = np.flatnonzero(candidates[:, attribute] >= failure[attribute] - 1)
        rivals = rivals[np.argsort(candidates[rivals, attribute], kind="stable")]
        parts.append(missing[_unrivalled(missing, candidates, rivals, attribute)])
        parts[-1][:, attribute] = failure[attribute] - 1
        count += len(parts[-1])
        if count > limit:
            raise ReductaError(
                f"The search for all combinations passed its limit of {limit:,} candidates. Raise limit, leave out "
                "some attributes, or ask for one combination."
            )
    return np.concatenate(parts)


@kernel
def _unrivalled(missing: Levels, candidates: Levels, rivals: NDArray[np.intp], attribute: int) -> NDArray[np.bool_]:
    """Which combinations are worth refining in `attribute`: those with no rival as coarse in all the others.

    No candidate is coarser than another throughout, so such a rival is finer in `attribute`. The finest come first.
    """
    worth, width = np.ones(len(missing), np.bool_), missing.shape[1]
    for row in range(len(missing)):
        for rival in rivals:
            if candidates[rival, attribute] >= missing[row, attribute]:
                break
            at = 0
            while at < width and (missing[row, at] <= candidates[rival, at] or at == attribute):
                at += 1
            if at == width:
                worth[row] = False
                break
    return worth
