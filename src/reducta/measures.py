"""The measures: what each charges a row for its company, and where it may be used.

A measure is its entry in `MEASURES` and its line in `row_loss`. Every loss is summed as an integer, its *total*, so
it does not depend on the order of rows, threads or shards.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from reducta.errors import ReductaError, require_choice
from reducta.runtime.jit import inline

_ENTROPY, _POSITIVE, _GRANULARITY, _UPPER, _COMPATIBILITY, _ROUGH_ENTROPY, _FREEDOM, _SURPRISE, _COMPANY = range(9)

_LOG_BITS = 46  # the finest binary place that a float64 logarithm of a row count gets right
_LOGS = np.rint(np.log2(np.maximum(np.arange(4096), 1)) * 2.0**_LOG_BITS).astype(np.int64)
_PARTS_OF_A_ROW = 32

Formula = tuple[int, int, int, int]
"""What a kernel needs to know of a measure: its line in `row_loss`, the bits to drop from logarithms, and its prior."""

Signature = Literal["block", "lower", "upper", "distribution", "max_distribution"]
"""What each block of the full table must keep for a loss not to rise. See `granules.signatures`."""


@inline
def _log2(count: int) -> int:
    return _LOGS[np.uintp(count)] if count < len(_LOGS) else int(math.log2(count) * 2.0**_LOG_BITS + 0.5)


@inline
def row_loss(formula: Formula, size: int, own: int, classes: int) -> int:
    """The loss of a row that is similar to `size` rows of `classes` decisions, `own` of them of its own decision."""
    line, dropped_bits, all_classes, imagined = formula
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
        return (classes - 1) * ((1 << _LOG_BITS >> dropped_bits) // max(size, 1))
    real = _PARTS_OF_A_ROW * all_classes
    unanimous = _log2(real * max(size - 1, 0) + imagined)
    if line == _SURPRISE:
        return (unanimous - _log2(real * max(own - 1, 0) + imagined)) >> dropped_bits
    return (unanimous - _log2(_PARTS_OF_A_ROW * max(size - 1, 0) + imagined)) >> dropped_bits


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    unit: str
    signature: Signature
    line: int | None
    """None for a measure that counts the rows whose signature changed, which only an equivalence can do."""
    monotone: Literal["always", "on equivalences", "at zero"] = "always"
    logarithmic: bool = False
    per_pair: bool = False
    counts_self: bool = False
    """The total leaves out each row's pair with itself, so that a row on its own costs nothing."""
    prior: tuple[int, int] = (0, 0)
    """For a held-out measure: the number of classes, and the imagined rows in `_PARTS_OF_A_ROW`."""

    def __reduce__(self) -> tuple[object, tuple[str, tuple[int, int]]]:
        return _by_name, (self.name, self.prior)  # measures are compared by identity, also on a worker

    def formula(self, rows: int) -> Formula:
        assert self.line is not None
        return self.line, _LOG_BITS - _log_bits(rows), *self.prior

    def scale(self, rows: int) -> int:
        """The total that stands for a loss of 1."""
        return rows << _log_bits(rows) if self.logarithmic else rows * rows if self.per_pair else rows

    def slack(self, rows: int) -> int:
        """How far rounded logarithms can move two equal totals apart."""
        return 4 * rows if self.logarithmic else 0

    def loss(self, total: int, rows: int) -> float:
        return (int(total) + rows * self.counts_self) / self.scale(rows)

    def is_monotone(self, equivalence: bool) -> bool:
        return self.monotone == "always" or (equivalence and self.monotone == "on equivalences")


def _log_bits(rows: int) -> int:
    """As many binary places as leave the total of `rows` logarithms inside an int64."""
    return min(_LOG_BITS, 62 - (rows * rows.bit_length()).bit_length())


ENTROPY = Measure("entropy", "bits", "distribution", _ENTROPY, "on equivalences", logarithmic=True)
POSITIVE = Measure("positive", "share of rows", "lower", _POSITIVE)
GRANULARITY = Measure("granularity", "share of pairs", "block", _GRANULARITY, per_pair=True)
UPPER = Measure("upper", "extra decisions per row", "upper", _UPPER)
MAJORITY = Measure("majority", "share of rows", "max_distribution", None, "at zero")
MEASURES = {measure.name: measure for measure in (ENTROPY, POSITIVE, GRANULARITY, UPPER, MAJORITY)}

# These two ignore the decision, so they are counted on granules that have none.
PLAIN_GRANULARITY = Measure(
    "plain granularity", "share of pairs", "block", _COMPATIBILITY, per_pair=True, counts_self=True
)
ROUGH_ENTROPY = Measure("rough entropy", "bits", "block", _ROUGH_ENTROPY, logarithmic=True)

# Summed over rows: how many class proportions the granules are free to fit.
FREEDOM = Measure("freedom", "proportions per row", "distribution", _FREEDOM, "at zero", logarithmic=True)


@cache
def held_out_measures(classes: int, imagined: float) -> tuple[Measure, Measure]:
    """Two parts of the bits needed to predict a row's decision from the other rows that are similar to it.

    With m `imagined` rows spread over the K classes, that is log2((size - 1 + m) / (own - 1 + m/K)), which is log2 K,
    plus a *surprise* that is zero for a settled row, minus a *company* that ignores the decision and is zero for a
    row on its own. Apart, each can be counted by granules that drop such rows.
    """
    prior = classes, round(imagined * _PARTS_OF_A_ROW)
    surprise = Measure("surprise", "bits", "distribution", _SURPRISE, "at zero", logarithmic=True, prior=prior)
    return surprise, replace(surprise, name="company", signature="block", line=_COMPANY)


def _by_name(name: str, prior: tuple[int, int]) -> Measure:
    plain = (*MEASURES.values(), PLAIN_GRANULARITY, ROUGH_ENTROPY, FREEDOM)
    known = held_out_measures(prior[0], prior[1] / _PARTS_OF_A_ROW) if prior[0] else plain
    return next(measure for measure in known if measure.name == name)


def public_name(measure: Measure) -> str:
    return GRANULARITY.name if measure is PLAIN_GRANULARITY else measure.name


def choose(
    name: str | None, *, decided: bool, equivalence: bool, epsilon: float = 0.0, parameter: str = "measure"
) -> Measure:
    """The measure called `name`, or the default goal. Refuses every combination that has no meaning."""
    if name is not None:
        require_choice(parameter, name, MEASURES)
    if not decided:
        if name not in (None, GRANULARITY.name):
            raise ReductaError(f"{parameter}={name!r} needs a decision. Name one, or use 'granularity'.")
        return PLAIN_GRANULARITY
    if name is None:
        return ENTROPY if equivalence or epsilon > 0 else GRANULARITY
    measure = MEASURES[name]
    if measure.line is None and not equivalence:
        raise ReductaError(
            f"{parameter}={name!r} needs rows that are equal or not, and this table has tolerated gaps, intervals or "
            "a radius. Use 'upper' or 'granularity', or missing='value' with bins."
        )
    if measure.monotone == "at zero" and epsilon > 0:
        raise ReductaError(f"{parameter}={name!r} works only with epsilon=0. Use 'entropy' for an approximate reduct.")
    return measure
