"""A level for each attribute such that none can get coarser.

A combination is a tuple of levels from 0, in which an attribute's depth stands for dropping it.
"""

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.granules import Partition
from reducta.measures import POSITIVE, Signature
from reducta.runtime.jit import kernel
from reducta.runtime.progress import report
from reducta.scales.snapshot import Snapshot
from reducta.searches.pruning import needed

Combination = tuple[int, ...]
Levels = NDArray[np.int8]

_PAIRS_PER_CHECK = 32


def _consistent_root(snapshot: Snapshot, kind: Signature) -> Partition:
    """With signatures for decisions the table is consistent, and a combination must leave no block impure."""
    signatures, labels = np.unique(snapshot.signatures(kind), return_inverse=True)
    return Partition.of(snapshot.encoded.relabel(labels, len(signatures)))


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
        for column in needed(lambda granules: granules.within(POSITIVE, 0), root, list(offered)):
            at, combination[at] = offered[column]
    return tuple(combination)


def all_combinations(snapshot: Snapshot, kind: Signature, limit: int) -> list[Combination]:
    """Keep the coarsest combinations that tell apart every conflicting pair seen so far, and test each for new pairs.

    This is Berge's rule on levels. Enumerating reducts of all levels' columns would also list every finer variant of
    each answer, exponentially many.
    """
    depths = np.array(snapshot.depths, np.int8)
    if len(snapshot) == 0:
        return [tuple(snapshot.depths)]
    root, first_column = _consistent_root(snapshot, kind), np.array(snapshot.first_column[:-1])
    # Candidates that have passed stay at the front: they tell every pair apart, so none is ever replaced.
    candidates, passed = depths[None].copy(), 0
    while passed < len(candidates):
        report(f"Found {passed:,} combinations")
        levels = candidates[passed]
        pairs = root.refine((first_column + levels)[levels < depths].tolist()).conflicts(_PAIRS_PER_CHECK)
        if not pairs:
            passed += 1
            continue
        rows = np.array(pairs).T
        differ = [np.not_equal(*snapshot.encoded.codes(column)[rows]) for column in range(snapshot.encoded.width)]
        clauses = np.add.reduceat(np.array(differ, np.int8), first_column, dtype=np.int8).T
        candidates = _telling_apart(candidates, clauses[clauses.sum(axis=1).argmin()].copy())
        if len(candidates) > limit:
            raise ReductaError(
                f"The search for all combinations passed its limit of {limit:,} candidates. Raise limit, leave out "
                "some attributes, or ask for one combination."
            )
    return sorted(map(tuple, candidates.tolist()), key=lambda one: (np.count_nonzero(one < depths), -sum(one), one))


def _telling_apart(candidates: Levels, clause: Levels) -> Levels:
    """`clause` says at how many levels of each attribute two rows differ. Refine the candidates that miss them."""
    tells = (candidates < clause).any(axis=1)
    kept, missing = candidates[tells], candidates[~tells]
    parts = [kept]
    for attribute in np.flatnonzero(clause):
        refined = missing.copy()
        refined[:, attribute] = clause[attribute] - 1
        # Only a rival that tells the rows apart by the same level can be coarser, and it sorts earlier.
        rivals = kept[kept[:, attribute] == clause[attribute] - 1]
        pool = np.concatenate([rivals, refined[np.argsort(-refined.sum(axis=1), kind="stable")]])
        parts.append(pool[len(rivals) : _drop_finer(pool, len(rivals))])
    return np.concatenate(parts)


@kernel
def _drop_finer(pool: Levels, kept: int) -> int:
    """From `kept` on, drop each row that is nowhere coarser than some earlier one. Returns how many rows are left."""
    for row in range(kept, len(pool)):
        for rival in range(kept):
            at = 0
            while at < pool.shape[1] and pool[row, at] <= pool[rival, at]:
                at += 1
            if at == pool.shape[1]:
                break
        else:
            for at in range(pool.shape[1]):
                pool[kept, at] = pool[row, at]
            kept += 1
    return kept
