"""Rules while they are being worked on: shortened condition by condition, then thinned rule by rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import inline, kernel
from reducta.runtime.progress import report
from reducta.uses.rules.examples import Examples
from reducta.uses.rules.masks import NO_RULE, Codes, Counts, Flags, Words, lowest_bit, meeting, packed

Appeal = Callable[[Counts, Counts], NDArray[np.float64]]
"""From the right and wrong rows of a rule, and of it less one condition: how good that change is. Bad below 0."""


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

    def tally(self, *, possibly: bool = False) -> Counts:
        """See `Masks.tally`."""
        masks = self.examples.masks(self.accepts, possibly=possibly)
        return masks.tally(self.examples.codes, self.labels, self.examples.weights, self.decisions)

    def first(self) -> NDArray[np.int32]:
        return self.examples.masks(self.accepts).first(self.examples.codes)

    def certain(self) -> Flags:
        """Which rules no row contradicts, whatever its gaps hide, and no row of the boundary meets."""
        wrong = replace(self, labels=self.examples.regions).tally(possibly=True)[:, -1, 1]
        return (wrong == 0) & (self.decisions < self.examples.classes)

    def shortened(self, appeal: Appeal, *, possibly: bool = False) -> Self:
        """Drop each rule's most dispensable condition, for as long as it has one, and then the copies among rules."""
        shorter = replace(self, accepts=self.accepts.copy())
        active = np.arange(len(self))
        while len(active) and self.examples.scales:
            report(f"Shortening {len(active):,} rules")
            part = shorter[active]
            counts, tested = part.tally(possibly=possibly), self.examples.tested(part.accepts)
            now = counts[:, -1:]
            appeals = np.where(tested, appeal(now, now + counts[:, :-1]), -1.0)
            appeals[tested.sum(axis=1) == 1] = -1.0
            variables, dropping = appeals.argmax(axis=1), appeals.max(axis=1) >= 0
            for variable in np.unique(variables[dropping]):
                shorter.accepts[active[dropping & (variables == variable)], self.examples.span(variable)] = True
            active = active[dropping]
        keys = zip(map(bytes, np.packbits(shorter.accepts, axis=1)), self.decisions.tolist(), strict=True)
        return shorter[np.array(list({key: rule for rule, key in enumerate(keys)}.values()), np.intp)]

    def thinned(self, price: float, groups: tuple[Counts, Counts] | None = None) -> Self:
        """Drop, least supported first, each rule without which the later ones get at most `price` more rows wrong.

        A row that no rule meets counts as wrong. Given groups of the rules and of the examples, only a rule of its
        own group serves an example.
        """
        report(f"Choosing among {len(self):,} rules")
        examples = self.examples
        of_rules, of_rows = groups or (np.zeros(len(self), np.int64), np.zeros(len(self.labels), np.int64))
        alive = packed(of_rules[:, None] == np.arange(of_rows.max() + 1))
        words, starts, _ = examples.masks(self.accepts)
        order = np.argsort(self.tally()[:, -1, 0], kind="stable")
        kept = _thin(
            words, starts, alive, examples.codes, self.labels, examples.weights, of_rows, self.decisions, order, price
        )
        return self[kept]


@inline
def _first_alive(words: Words, starts: Counts, alive: Words, codes: Codes, row: int, group: int, after: int) -> int:
    for word in range(after // 64, len(words)):
        met = meeting(words[word], starts, codes, row, alive[word, group])
        if met:
            return 64 * word + lowest_bit(met)
    return NO_RULE


@kernel
def _thin(
    words: Words,
    starts: Counts,
    alive: Words,
    codes: Codes,
    labels: Counts,
    weights: Counts,
    groups: Counts,
    decisions: Counts,
    order: Counts,
    price: float,
) -> Flags:
    # Each rule has a linked list of the rows that it decides. The extra, last list is for those that none does.
    heads, links = np.full(len(decisions) + 1, -1), np.empty(len(labels), np.int64)
    heirs, kept = np.empty(len(labels), np.int64), np.ones(len(decisions), np.bool_)
    for row in range(len(labels)):
        rule = _first_alive(words, starts, alive, codes, row, groups[row], 0)
        links[row], heads[rule] = heads[rule], row
    for rule in order:
        bit, before = np.uint64(1) << np.uint64(rule % 64), alive[rule // 64].copy()
        for group in range(len(before)):
            alive[rule // 64, group] &= ~bit
        lost, row = 0, heads[rule]
        while row >= 0:
            heir = heirs[row] = _first_alive(words, starts, alive, codes, row, groups[row], rule)
            lost += weights[row] * (decisions[rule] == labels[row])
            lost -= weights[row] * (heir != NO_RULE and decisions[heir] == labels[row])
            row = links[row]
        kept[rule] = lost > price
        if kept[rule]:
            for group in range(len(before)):
                alive[rule // 64, group] = before[group]
            continue
        row = heads[rule]
        while row >= 0:
            following = links[row]
            links[row], heads[heirs[row]] = heads[heirs[row]], row
            row = following
    return kept
