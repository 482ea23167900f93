"""Rules while they are being worked on: shortened condition by condition, then thinned rule by rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from reducta.rules.examples import Examples
from reducta.rules.masks import NO_RULE, Codes, Counts, Flags, Floats, Words, packed
from reducta.rules.rule import Condition
from reducta.runtime.bits import lowest_bit
from reducta.runtime.jit import kernel
from reducta.runtime.progress import report

Appeal = Callable[[Floats, Floats], Floats]
"""From the right and wrong rows of a rule, and of it less one condition: how good that change is. Bad below 0."""


def no_more_wrong(now: Floats, then: Floats) -> Floats:
    return np.where(then[..., 1] == now[..., 1], then[..., 0], -1.0)


@dataclass(frozen=True, eq=False)
class Drafts:
    examples: Examples
    labels: Counts
    """What the rules try to predict of each example."""
    accepts: Flags
    """For each rule, which codes of all variables it accepts."""
    decisions: Counts

    def __len__(self) -> int:
        return len(self.decisions)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return replace(self, accepts=self.accepts[chosen], decisions=self.decisions[chosen])

    def __add__(self, other: Self) -> Self:
        accepts, decisions = np.vstack((self.accepts, other.accepts)), np.append(self.decisions, other.decisions)
        return replace(self, accepts=accepts, decisions=decisions)

    def tally(self, *, wary: bool = False) -> Floats:
        """See `Masks.tally`. If `wary`, all that stands in the way of certainty counts as wrong.

        That is a row of another decision that meets the rule or whose missing values might, and a row of the boundary.
        """
        examples = self.examples
        labels = examples.regions if wary else self.labels
        counts = examples.masks(self.accepts).tally(examples.codes, labels, examples.weights, self.decisions)
        if wary and examples.tolerate and any(scale.has_missing for scale in examples.scales):
            masks = examples.masks(self.accepts, possibly=True)
            counts[..., 1] += masks.tally(examples.codes, examples.labels, examples.weights, self.decisions)[..., 1]
        return counts

    def first(self) -> NDArray[np.int32]:
        return self.examples.masks(self.accepts).first(self.examples.codes)

    def conditions(self) -> Iterator[tuple[Condition, ...]]:
        examples = self.examples

        @cache  # the rules of a tree share most of their conditions
        def condition(variable: int, accepts: bytes) -> Condition:
            return examples.scales[variable].condition(np.frombuffer(accepts, np.bool_))

        spans = [examples.span(variable) for variable in range(len(examples.scales))]
        for accepts, tested in zip(self.accepts, examples.tested(self.accepts), strict=True):
            yield tuple(condition(at, accepts[spans[at]].tobytes()) for at in tested.nonzero()[0].tolist())

    def certain(self) -> Flags:
        return (self.tally(wary=True)[:, -1, 1] == 0) & (self.decisions < self.examples.classes)

    def shortened(self, appeal: Appeal, *, wary: bool = False) -> tuple[Self, Floats]:
        """Drop each rule's most dispensable condition, for as long as it has one, and then the copies among rules.

        Also returns the weight of each rule's right and wrong rows.
        """
        shorter = replace(self, accepts=self.accepts.copy())
        active, outcomes = np.arange(len(self)), np.empty((len(self), 2))
        while len(active):
            report(f"Shortening {len(active):,} rules")
            part = shorter[active]
            counts, tested = part.tally(wary=wary), self.examples.tested(part.accepts)
            now, outcomes[active] = counts[:, -1:], counts[:, -1]
            if not tested.any():
                break
            units = self.examples.units[part.decisions % self.examples.classes, None]
            appeals = np.where(tested, appeal(now / units, (now + counts[:, :-1]) / units), -1.0)
            appeals[tested.sum(axis=1) == 1] = -1.0
            variables, dropping = appeals.argmax(axis=1), appeals.max(axis=1) >= 0
            for variable in np.unique(variables[dropping]):
                shorter.accepts[active[dropping & (variables == variable)], self.examples.span(variable)] = True
            active = active[dropping]
        keys = zip(map(bytes, np.packbits(shorter.accepts, axis=1)), self.decisions.tolist(), strict=True)
        distinct = np.array(list({key: rule for rule, key in enumerate(keys)}.values()), np.intp)
        return shorter[distinct], outcomes[distinct]

    def decided(self) -> Floats:
        """The weight of the right and the wrong rows of each rule, among those that no earlier rule takes."""
        first = self.first()
        wrong = np.append(self.decisions, 0)[first] != self.labels
        sums = np.bincount(2 * first + 2 + wrong, self.examples.weights, 2 * len(self) + 2).astype(np.float64)
        return sums[2:].reshape(-1, 2)

    def needed(
        self,
        supports: Floats,
        complexities: Floats,
        most: int = 0,
        default: int = NO_RULE,
        groups: tuple[Counts, Counts] | None = None,
    ) -> Flags:
        """Drop, least supported first, each rule without which the later ones lose no more than a complexity.

        The complexities are taken in turn; those after the first only until `most` rules are left.
        A row that no rule meets gets the `default`, or counts as wrong. Given groups of the rules and of the examples,
        only a rule of its own group serves an example.
        """
        report(f"Choosing among {len(self):,} rules")
        examples, size = self.examples, len(self.labels)
        of_rules, of_rows = groups or (np.zeros(len(self), np.int64), np.zeros(size, np.int64))
        alive = packed(of_rules[:, None] == np.arange(of_rows.max() + 1))
        masks, rows = examples.masks(self.accepts), np.empty((size, 4), np.int64)
        rows[:, 0], rows[:, 1] = self.labels, of_rows
        for group, present in enumerate(alive.T.copy()):
            own = np.flatnonzero(of_rows == group)
            rows[own, 2] = masks._replace(present=present).first(examples.codes.take(own, axis=1))
        rules = np.full((len(self) + 1, 4), NO_RULE)
        rules[:, 0], rules[:-1, 1] = np.append(self.decisions, default), np.argsort(supports, kind="stable")
        cells, kept = np.ascontiguousarray(examples.codes.T), np.ones(len(self), np.bool_)
        given = masks.words, masks.starts, alive, cells, examples.weights, rows, rules
        _eliminate(*given, np.empty(len(self)), complexities, most, kept)
        return kept


@kernel
def _eliminate(
    words: Words,
    starts: Counts,
    alive: Words,
    cells: Codes,
    weights: Floats,
    rows: Counts,
    rules: Counts,
    losses: Floats,
    complexities: Floats,
    most: int,
    kept: Flags,
) -> None:
    """A row has its label, group, rule and the next row of that rule. A rule has its decision, the rule whose turn it
    is at that position, its first row, and how many rules were left when its loss was found. The extra, last rule is
    the default."""
    for row in range(len(rows)):
        rows[row, 3], rules[rows[row, 2], 2] = rules[rows[row, 2], 2], row
    left = len(kept)
    for trial in range(len(complexities)):
        for turn in range(len(kept)):
            rule = rules[turn, 1]
            if (
                not kept[rule]
                or (trial and left <= most)
                or (rules[rule, 3] == left and losses[rule] > complexities[trial])
            ):
                continue
            bit, lost, row = np.uint64(1) << np.uint64(rule & 63), 0.0, rules[rule, 2]
            while row >= 0:
                heir, label = NO_RULE, rows[row, 0]
                for word in range(rule >> 6, len(words)):
                    met = alive[word, rows[row, 1]] & ~(bit * np.uint64(word == rule >> 6))
                    for variable in range(cells.shape[1]):
                        met &= words[word, np.uintp(starts[variable] + cells[np.uintp(row), variable])]
                    if met:
                        heir = 64 * word + lowest_bit(met)
                        break
                lost += weights[row] * (rules[rule, 0] == label) - weights[row] * (rules[heir, 0] == label)
                rows[row, 2], row = heir, rows[row, 3]
            losses[rule], rules[rule, 3] = lost, left
            if lost > complexities[trial]:
                continue
            kept[rule], left, row = False, left - 1, rules[rule, 2]
            for group in range(alive.shape[1]):
                alive[rule >> 6, group] &= ~bit
            while row >= 0:
                following = rows[row, 3]
                rows[row, 3], rules[rows[row, 2], 2] = rules[rows[row, 2], 2], row
                row = following
