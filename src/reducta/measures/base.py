"""What every measure declares. Nothing outside this package asks which measure it has.

A measure charges each row an integer, from counts of the rows similar to it. The sum is its *total*, which so does not
depend on the order of rows, threads or shards. A row of the positive region must cost nothing: structures drop those.
"""

from copy import copy
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any, Literal, Self

from reducta.runtime.dispatch import by_record

LOG_BITS = 46  # the finest binary place that a float64 logarithm of a row count gets right

Formula = Any
"""A named tuple of a measure's parameters, with the method `row_loss`. Kernels are compiled for its class."""

Signature = Literal["granule", "lower", "upper", "distribution", "max_distribution"]
"""What each granule of the full table must keep for a loss not to rise. See `granules.signatures`."""


@by_record
def row_loss(self: Formula, size: int, own: int, classes: int, most: int) -> int:
    """The loss of a row that is similar to `size` rows, itself included, which have `classes` decisions.

    `own` of them have its decision, and `most` the commonest. Only the counts that a measure `needs` are right.
    """
    return self.row_loss(size, own, classes, most)


class Count(Flag):
    """What a measure must know of a row, besides whether it has a *conflict*: a similar row of another decision."""

    NOTHING = 0
    CONFLICTS = auto()
    """`size - own`."""
    OWN = auto()
    """`own`, and so `size`."""
    CLASSES = auto()
    MOST = auto()
    SIGNATURES = auto()
    """No count: its total is the number of rows whose signature changed, which only an equivalence can tell."""


@dataclass(frozen=True)
class Measure:
    """A subclass sets what differs from these declarations, and gives a `formula`."""

    table_rows: int = field(default=0, init=False, repr=False)
    """Set for a shard, which must round as the whole table does if the totals of shards are to add up."""

    name = ""
    unit = "share of rows"
    needs = Count.CONFLICTS | Count.OWN
    needs_decision = True
    takes_degrees = False
    """Whether it has a meaning under a graded relation."""
    logarithmic = False
    per_pair = False
    counts_self = False
    """The total leaves out each row's pair with itself, so that a row on its own costs nothing."""
    counts_conflicts = False
    """Whether the total is just the number of conflicts, so that counting may stop at a bound."""
    robust = False
    """Whether a few wrong labels move it only a little."""

    @property
    def monotone(self) -> Literal["always", "on equivalences", "at zero", "never"]:
        """Where it cannot rise as attributes are added. But for "never", a loss of zero stays zero everywhere."""
        return "always"

    @property
    def strict(self) -> bool:
        """Whether every conflict costs something."""
        return True

    @property
    def signature(self) -> Signature:
        """Its rule for pairs: two rows must be told apart if merging them would change this."""
        return "granule"

    def formula(self, rows: int) -> Formula:
        raise NotImplementedError

    def why_none_is_needed(self) -> str | None:
        """Why a table of several classes can have a loss of zero under no attributes, if that needs saying."""
        return None

    def of_whole_table(self, rows: int) -> Self:
        measure = copy(self)
        object.__setattr__(measure, "table_rows", rows)
        return measure

    @property
    def label(self) -> "Label":
        return Label(self)

    def __str__(self) -> str:
        return self.name

    def is_monotone(self, equivalence: bool) -> bool:
        return self.monotone == "always" or (equivalence and self.monotone == "on equivalences")

    def log_bits(self, rows: int) -> int:
        """As many binary places as leave the total of all rows' logarithms inside an int64."""
        rows = self.table_rows or rows
        return min(LOG_BITS, 62 - (rows * rows.bit_length()).bit_length())

    def scale(self, rows: int) -> int:
        """The total that stands for a loss of 1."""
        return rows << self.log_bits(rows) if self.logarithmic else rows * rows if self.per_pair else rows

    def slack(self, rows: int) -> int:
        """How far rounded logarithms can move two equal totals apart."""
        return 4 * rows if self.logarithmic else 0

    def loss(self, total: int, rows: int) -> float:
        return (int(total) + rows * self.counts_self) / self.scale(rows)


class Label(str):
    """A measure's name in a result. Every function takes it back, parameters and all."""

    measure: Measure

    def __new__(cls, measure: Measure) -> Self:
        label = super().__new__(cls, measure)
        label.measure = measure
        return label

    def __getnewargs__(self) -> tuple[Measure]:  # type: ignore[override]
        return (self.measure,)
