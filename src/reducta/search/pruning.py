"""Which attributes of a set can go.

Each function halves the set and shares the refinement by one half among all questions about the other, so m
attributes cost about m log m refinements rather than m², and far fewer where whole halves can go at once.
"""

from collections.abc import Callable, Iterator, Sequence

from reducta.granules import Granules
from reducta.runtime.progress import report
from reducta.search.goal import Goal

Test = Callable[[Granules], bool]


def _halves(attributes: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    return attributes[: len(attributes) // 2], attributes[len(attributes) // 2 :]


def leave_one_out(
    base: Granules, attributes: Sequence[int], skip: Test | None = None
) -> Iterator[tuple[int, Granules]]:
    """Each attribute, with `base` refined by all the others. Where a part of those passes `skip`, it is not listed."""
    if not attributes or (skip and skip(base)):
        return
    if len(attributes) == 1:
        yield attributes[0], base
        return
    first, second = _halves(attributes)
    yield from leave_one_out(base.refine(second), first, skip)
    yield from leave_one_out(base.refine(first), second, skip)


def indispensable(goal: Goal, base: Granules, attributes: Sequence[int]) -> list[int]:
    """The attributes without which `base` and the rest of them miss the goal."""
    if goal.is_monotone:
        return [attribute for attribute, _ in leave_one_out(base, attributes, skip=goal.met)]
    return [attribute for attribute, others in leave_one_out(base, attributes) if not goal.met(others)]


def needed(passes: Test, base: Granules, attributes: Sequence[int], base_fails: bool = False) -> list[int]:
    """What is left after dropping, from last to first, each attribute that a monotone test can do without."""
    if not attributes or (not base_fails and passes(base)):
        return []
    if len(attributes) == 1:
        return list(attributes)
    first, second = _halves(attributes)
    from_second = needed(passes, base.refine(first), second)
    return needed(passes, base.refine(from_second), first, base_fails=not from_second) + from_second


def prune(goal: Goal, base: Granules, attributes: Sequence[int]) -> list[int]:
    """Drop attributes, the last first, until none can go. `base` with all of them must meet the goal."""
    report("Dropping attributes that are not needed")
    if goal.is_monotone:
        return needed(goal.met, base, attributes)
    # Dropping one attribute can free another that was needed before, so start again after each.
    kept = list(attributes)
    while spare := next(([one] for one, others in leave_one_out(base, kept[::-1]) if goal.met(others)), None):
        kept.remove(spare[0])
    return kept
