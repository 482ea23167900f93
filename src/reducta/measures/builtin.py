"""The measures of the five papers, and those that searches use on their way.

They share one formula, because each kernel is compiled anew for each, and a default search uses three of them.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reducta.measures.base import LOG_BITS, Count, Measure
from reducta.runtime.jit import inline

_ENTROPY, _POSITIVE, _GRANULARITY, _UPPER, _COMPATIBILITY, _ROUGH_ENTROPY, _FREEDOM, _EXCESS, _SUPPORT = range(9)
_LOGS = np.rint(np.log2(np.maximum(np.arange(4096), 1)) * 2.0**LOG_BITS).astype(np.int64)
_PARTS_OF_A_ROW = 32


@inline
def _log2(count: int) -> int:
    return _LOGS[np.uintp(count)] if count < len(_LOGS) else int(math.log2(count) * 2.0**LOG_BITS + 0.5)


class _SharedFormula(NamedTuple):
    line: int
    dropped_bits: int
    all_classes: int = 0
    pseudo_count: int = 0

    def row_loss(self, size: int, own: int, classes: int, most: int) -> int:
        line, dropped_bits, all_classes, pseudo_count = self
        if line == _ENTROPY:
            return (_log2(size) - _log2(own)) >> dropped_bits
        if line == _POSITIVE:
            return int(own < size)
        if line == _GRANULARITY:
            return size - own
        if line == _UPPER:
            return classes - 1
        if line == _COMPATIBILITY:
            return size - 1
        if line == _ROUGH_ENTROPY:
            return _log2(size) >> dropped_bits
        if line == _FREEDOM:
            return (classes - 1) * ((1 << LOG_BITS >> dropped_bits) // max(size, 1))
        real = _PARTS_OF_A_ROW * all_classes
        unanimous = _log2(real * max(size - 1, 0) + pseudo_count)
        if line == _EXCESS:
            return (unanimous - _log2(real * max(own - 1, 0) + pseudo_count)) >> dropped_bits
        return (unanimous - _log2(_PARTS_OF_A_ROW * max(size - 1, 0) + pseudo_count)) >> dropped_bits


class _Builtin(Measure):
    line: int

    def formula(self, rows: int) -> _SharedFormula:
        return _SharedFormula(self.line, LOG_BITS - self.log_bits(rows))


class Entropy(_Builtin):
    """The conditional entropy of the decision (Xu)."""

    name, unit, line = "entropy", "bits", _ENTROPY
    monotone, signature = "on equivalences", "distribution"
    logarithmic = robust = True


class Positive(_Builtin):
    """One minus Pawlak's degree of dependency γ."""

    name, line, needs, signature = "positive", _POSITIVE, Count.NOTHING, "lower"
    takes_degrees = True


class GradedPositive(Positive):
    """One minus the mean membership of the fuzzy positive region. Goals allow 10⁻⁹."""

    def scale(self, rows: int) -> int:
        return rows << 35

    def slack(self, rows: int) -> int:
        return self.scale(rows) // 10**9


class Granularity(_Builtin):
    """The relative knowledge granularity (Xia)."""

    name, unit, line, needs = "granularity", "share of pairs", _GRANULARITY, Count.CONFLICTS
    per_pair = counts_conflicts = robust = True


class Upper(_Builtin):
    """The size of the generalised decision (Liu)."""

    name, unit, line, needs, signature = "upper", "extra decisions per row", _UPPER, Count.CLASSES, "upper"


class Majority(Measure):
    """Liu's maximum distribution consistency."""

    name, needs, monotone, signature, strict = "majority", Count.SIGNATURES, "at zero", "max_distribution", False


class PlainGranularity(Granularity):
    """Knowledge granularity. With no decision, every two similar rows are in conflict."""

    line, needs_decision, counts_self = _COMPATIBILITY, False, True


class RoughEntropy(_Builtin):
    name, unit, line, needs = "rough entropy", "bits", _ROUGH_ENTROPY, Count.CONFLICTS
    needs_decision, logarithmic = False, True


class Freedom(_Builtin):
    """Summed over rows: how many class proportions the granules are free to fit."""

    name, unit, line = "freedom", "proportions per row", _FREEDOM
    needs, monotone, strict, logarithmic = Count.CONFLICTS | Count.OWN | Count.CLASSES, "at zero", False, True


@dataclass(frozen=True)
class LeaveOneOut(Measure):
    """A part of the log loss of predicting a row's decision from the other rows that are similar to it.

    With a pseudo-count m spread over the K classes, that is log2((size - 1 + m) / (own - 1 + m/K)). It is log2 K, plus
    an excess that is zero in the positive region, minus a support that is `blind` to the decision and is zero for a
    row on its own. Apart, each can be counted by granules that drop such rows.
    """

    classes: int
    pseudo_count: float
    blind: bool

    name, unit, monotone, strict, logarithmic = "leave-one-out log loss", "bits", "at zero", False, True

    def formula(self, rows: int) -> _SharedFormula:
        line, parts = _SUPPORT if self.blind else _EXCESS, round(self.pseudo_count * _PARTS_OF_A_ROW)
        return _SharedFormula(line, LOG_BITS - self.log_bits(rows), self.classes, parts)


ENTROPY, POSITIVE, GRANULARITY, UPPER = Entropy(), Positive(), Granularity(), Upper()
PLAIN_GRANULARITY, ROUGH_ENTROPY, FREEDOM = PlainGranularity(), RoughEntropy(), Freedom()
GRADED_POSITIVE = GradedPositive()
MEASURES: dict[str, Measure] = {one.name: one for one in (ENTROPY, POSITIVE, GRANULARITY, UPPER, Majority())}
"""Those that users can ask for by name."""
