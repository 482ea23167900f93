"""Rules while they are being worked on: shortened condition by condition, then thinned rule by rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from reducta.rules.examples import Examples
from reducta.rules.masks import NO_RULE, Codes, Counts, Flags, Words, packed
from reducta.runtime.bits import lowest_bit
from reducta.runtime.jit import inline, kernel
from reducta.runtime.progress import report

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

    def tally(self, *, wary: bool = False) -> Counts:
        """See `Masks.tally`. If `wary`, all that stands in the way of certainty counts as wrong.

        That is a row of another decision that meets the rule or whose gaps might, and a row of the boundary.
        """
        examples = self.examples
        labels = examples.regions if wary else self.labels
        counts = examples.masks(self.accepts).tally(examples.codes, labels, examples.weights, self.decisions)
        if wary and examples.tolerate and any(scale.has_gaps for scale in examples.scales):
            masks = examples.masks(self.accepts, possibly=True)
            counts[..., 1] += masks.tally(examples.codes, examples.labels, examples.weights, self.decisions)[..., 1]
        return counts

    def first(self) -> NDArray[np.int32]:
        return self.examples.masks(self.accepts).first(self.examples.codes)

    def certain(self) -> Flags:
        return (self.tally(wary=True)[:, -1, 1] == 0) & (self.decisions < self.examples.classes)

    def shortened(self, appeal: Appeal, *, wary: bool = False) -> tuple[Self, Counts]:
        """Drop each rule's most dispensable condition, for as long as it has one, and then the copies among rules.

        Also returns each rule's right and wrong rows.
        """
        shorter = replace(self, accepts=self.accepts.copy())
        active, outcomes = np.arange(len(self)), np.empty((len(self), 2), np.int64)
        while len(active):
            report(f"Shortening {len(active):,} rules")
            part = shorter[active]
            counts, tested = part.tally(wary=wary), self.examples.tested(part.accepts)
            now, outcomes[active] = counts[:, -1:], counts[:, -1]
            if not tested.any():
                break
            appeals = np.where(tested, appeal(now, now + counts[:, :-1]), -1.0)
            appeals[tested.sum(axis=1) == 1] = -1.0
            variables, dropping = appeals.argmax(axis=1), appeals.max(axis=1) >= 0
            for variable in np.unique(variables[dropping]):
                shorter.accepts[active[dropping & (variables == variable)], self.examples.span(variable)] = True
            active = active[dropping]
        keys = zip(map(bytes, np.packbits(shorter.accepts, axis=1)), self.decisions.tolist(), strict=True)
        distinct = np.array(list({key: rule for rule, key in enumerate(keys)}.values()), np.intp)
        return shorter[distinct], outcomes[distinct]

    def thinned(self, supports: Counts, price: float, groups: tuple[Counts, Counts] | None = None) -> Self:
        """Drop, least supported first, each rule without which the later ones get at most `price` more rows wrong.

        A row that no rule meets counts as wrong. Given groups of the rules and of the examples, only a rule of its
        own group serves an example.
        """
        report(f"Choosing among {len(self):,} rules")
        examples = self.examples
        of_rules, of_rows = groups or (np.zeros(len(self), np.int64), np.zeros(len(self.labels), np.int64))
        alive = packed(of_rules[:, None] == np.arange(of_rows.max() + 1))
        masks, firsts = examples.masks(self.accepts), np.empty(len(of_rows), np.int64)
        for group, present in enumerate(alive.T.copy()):
            rows = np.flatnonzero(of_rows == group)
            firsts[rows] = masks._replace(present=present).first(examples.codes.take(rows, axis=1))
        facts = np.stack((self.labels, examples.weights, of_rows), axis=1)
        cells, order = np.ascontiguousarray(examples.codes.T), np.argsort(supports, kind="stable")
        return self[_thin(masks.words, masks.starts, alive, cells, facts, firsts, self.decisions, order, price)]


@inline
def _first_alive(words: Words, starts: Counts, alive: Words, cells: Codes, row: int, group: int, after: int) -> int:
    for word in range(after // 64, len(words)):
        met = alive[word, group]
        for variable in range(cells.shape[1]):
            met &= words[word, np.uintp(starts[variable] + cells[np.uintp(row), variable])]
        if met:
            return 64 * word + lowest_bit(met)
    return NO_RULE


@kernel
def _thin(
    words: Words,
    starts: Counts,
    alive: Words,
    cells: Codes,
    facts: Counts,
    firsts: Counts,
    decisions: Counts,
    order: Counts,
    price: float,
) -> Flags:
    # Each rule has a linked list of the rows that it decides. The extra, last list is for those that none does.
    heads, links = np.full(len(decisions) + 1, -1), np.empty(len(facts), np.int64)
    kept = np.ones(len(decisions), np.bool_)
    for row, rule in enumerate(firsts):
        links[row], heads[rule] = heads[rule], row
    heirs = firsts
    for rule in order:
        bit, before = np.uint64(1) << np.uint64(rule % 64), alive[rule // 64].copy()
        for group in range(len(before)):
            alive[rule // 64, group] &= ~bit
        lost, row = 0, heads[rule]
        while row >= 0:
            label, weight, group = facts[row, 0], facts[row, 1], facts[row, 2]
            heir = heirs[row] = _first_alive(words, starts, alive, cells, row, group, rule)
            lost += weight * (decisions[rule] == label) - weight * (heir != NO_RULE and decisions[heir] == label)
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
