"""Sequential forward selection: add the candidate that lowers the held-out loss most, until none helps."""

import math
from collections.abc import Sequence

import numpy as np

from reducta.runtime.progress import report
from reducta.selection.candidates import Candidates
from reducta.selection.drift import only_tells_time
from reducta.selection.grading import Doubles
from reducta.selection.pairs import best_pair
from reducta.selection.path import STRICT, Evidence, Exact, Path
from reducta.selection.sample import Sample
from reducta.selection.scoring import Fit

_BONUS = 0.8  # in standard errors of a gain, roughly
_PAIR_BUDGET = 1 << 30  # about 0.1 s


class Forward:
    """`units` are the candidates: attributes, or groups of them. Those at the places `kept` come first."""

    def __init__(self, sample: Sample, units: Sequence[Sequence[int]], kept: Sequence[int] = ()) -> None:
        self._sample, self._candidates, exact = sample, Candidates(sample, units), Exact.of(sample)
        self._unit_of = {attribute: place for place, unit in enumerate(units) for attribute in unit}
        self._varies = self._candidates.best_of(sample.graded.distinct.astype(float)) > 1
        self._is_free = np.ones(len(units), bool)
        self._room = math.inf
        self.drifting: list[int] = []
        """The attributes that were set aside, as they only tell the time."""
        varied = np.unique(sample.owners[sample.graded.distinct > 1]).tolist()
        self.path = Path(sample, int(self._varies.sum()), exact, exact.needed(varied, sample.is_number))
        for place in kept:
            self._add(*self.path.attempt(units[place]), forced=True)

    def run(self, count: int | None) -> Path:
        """Pick until the stop is known, and at least `count` attributes; or until that many are known to help."""
        path = self.path
        sizes = np.array([len(unit) for unit in self._candidates.units])
        while True:
            # No set may straddle the count. Past it, picks serve only to find the stop.
            self._room = max((count or 0) - len(path.fit.attributes), 0) or math.inf
            self._is_free &= sizes <= self._room
            if not self._is_free.any():
                break
            report(f"Choosing attribute {len(path.fit.attributes) + 1:,}")
            helpful = sum(len(pick.attributes) for pick in path.picks[: path.helpful])
            is_open = path.is_open and (self._is_free & self._varies).any()
            if count is not None and helpful >= count:
                break
            if is_open:
                self._step()
            elif len(path.fit.attributes) < (count or 0):
                self._add(Fit(self._sample, (*path.fit.attributes, *self._best())), None)
            else:
                break
        return path

    def _add(self, fit: Fit, evidence: Evidence | None, *, forced: bool = False) -> None:
        self._is_free[self._unit_of[fit.attributes[-1]]] = False
        self.path.add(fit, evidence, forced=forced)

    def _best(self) -> tuple[int, ...]:
        """Sensors that only tell the time are set aside as they come up, and come last like constant ones."""
        while (available := self._is_free & self._varies).any():
            place = self.path.fit.best(self._candidates, available, self._bonus())
            if not self._drifts(place):
                return self._candidates.units[place]
        return self._candidates.units[int(self._is_free.argmax())]

    def _bonus(self) -> Doubles:
        """Where the vote explains little, gains are mostly noise, and what a candidate says alone breaks near ties."""
        root, fit = self.path.root, self.path.fit
        alone = np.maximum(self._candidates.best_of(root.errors.gains), 0)
        noise = fit.loss / math.sqrt(len(self._sample)) * min(1 - fit.score(root), 1) ** 3 / root.errors.dependence
        return _BONUS * noise * alone / (alone.max() or 1)

    def _drifts(self, place: int) -> bool:
        if self._varies[place] and only_tells_time(self.path.root, self._candidates.units[place]):
            self._varies[place] = False
            self.drifting += self._candidates.units[place]
        return not self._varies[place]

    def _step(self) -> None:
        unit = self._best()
        if not self._varies[self._unit_of[unit[0]]]:
            return
        fit, evidence = self.path.attempt(unit)
        if evidence or len(self.path.picks) > self.path.helpful or not (self._overlooked() or self._pair()):
            self._add(fit, evidence)

    def _overlooked(self) -> bool:
        """Take a candidate that gains little but surely, as one that marks a rare class does."""
        path, candidates = self.path, self._candidates
        surprises = candidates.best_of(path.fit.errors.surprises(np.arange(len(self._sample.owners))))
        surprises[[self._unit_of[attribute] for attribute in path.needed]] += 1e9
        place = int(np.where(self._is_free & self._varies, surprises, -np.inf).argmax())
        if path.is_significant(surprises[place]) and not self._drifts(place):
            fit, evidence = path.attempt(candidates.units[place])
            if evidence:
                self._add(fit, evidence)
                return True
        return False

    def _pair(self) -> bool:
        """Take two candidates that help only together, or one that does so with an earlier pick."""
        path, sample = self.path, self._sample
        lines = np.flatnonzero(sample.graded.distinct > 1)
        if len(lines) < 2 or path.root.is_perfect:
            return False
        report("No attribute helps alone: trying pairs")
        lines = lines[np.argsort(-path.alone[lines], kind="stable")]
        pair = best_pair(sample.graded, path.fit.errors, lines, _PAIR_BUDGET * (1 if path.is_established else 8))
        places = dict.fromkeys(self._unit_of[int(sample.owners[line])] for line in (pair.first, pair.second))
        units = [self._candidates.units[place] for place in places if self._is_free[place]]
        if pair.surprise < STRICT or not units or any(self._drifts(place) for place in places if self._is_free[place]):
            return False
        if len(units[-1]) > 1 and sum(map(len, units)) > self._room:
            return False
        fits = [Fit(sample, sum(units[:size], path.fit.attributes)) for size in range(1, len(units) + 1)]
        if fits[-1].loss >= path.fit.loss:
            return False
        for fit in fits:
            self._add(fit, "pair")
        return True
