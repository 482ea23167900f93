"""How a table compares its numbers and intervals."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real

from reducta.errors import ReductaError, require_choice

Names = str | Iterable[str]


def as_names(parameter: str, names: Names | None) -> tuple[str, ...]:
    """One name or several, without repeats. A lone string is a name, never a run of letters."""
    if names is None:
        return ()
    if isinstance(names, str):
        return (names,)
    if not isinstance(names, Iterable):
        raise ReductaError(f"{parameter} must be a column name or a list of them, not {names!r}.")
    return tuple(dict.fromkeys(str(name) for name in names))


def require_number(parameter: str, value: object, least: float = 0, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most or value == math.inf:
        span = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
        raise ReductaError(f"{parameter} must be a number {span}, not {value!r}.")


def require_count(parameter: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ReductaError(f"{parameter} must be a whole number of at least {least}, not {value!r}.")


@dataclass(frozen=True)
class Bins:
    """Cut numbers into bins and compare the bins.

    `Bins()` cuts where the decision changes (Fayyad and Irani's MDL rule). `Bins(4, "quantile")` gives bins of equal
    counts and `Bins(10, "width")` bins of equal width. A count alone means quantiles.
    """

    count: int | None = None
    method: str = ""

    def __post_init__(self) -> None:
        if not self.method:
            object.__setattr__(self, "method", "mdl" if self.count is None else "quantile")
        require_choice("The method of Bins", self.method, ("mdl", "quantile", "width"))
        if self.method != "mdl":
            require_count("The count of Bins", self.count, least=2)
        elif self.count is not None:
            raise ReductaError("MDL chooses its own number of bins. Drop the count, or use 'quantile' or 'width'.")


@dataclass(frozen=True)
class Radius:
    """Rows are similar within `radius` standard deviations of each other, over all numeric columns together."""

    radius: float = 1.0

    def __post_init__(self) -> None:
        require_number("Radius", self.radius)


@dataclass(frozen=True)
class Overlap:
    """Two intervals are similar when they share more than `threshold` of the span they cover (Xu's λ)."""

    threshold: float = 0.2

    def __post_init__(self) -> None:
        require_number("Overlap", self.threshold, most=1)


@dataclass(frozen=True)
class Dominance:
    """Rows are similar within this dominance distance, over all interval columns together (FCMLA's ε)."""

    threshold: float = 0.2

    def __post_init__(self) -> None:
        require_number("Dominance", self.threshold)


@dataclass(frozen=True)
class TableOptions:
    """The options of `Table` that decide how its columns are read, checked before any work."""

    ignore: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    all_nominal: bool = False
    missing: str = "tolerate"
    numeric: Bins | Radius = Bins()
    intervals: Overlap | Dominance = Overlap()
    pair_adjacent: bool = False

    def __post_init__(self) -> None:
        require_choice("missing", self.missing, ("tolerate", "value"))
        if not isinstance(self.numeric, Bins | Radius):
            raise ReductaError(f"numeric must be Bins(...) or Radius(...), not {self.numeric!r}.")
        if not isinstance(self.intervals, Overlap | Dominance):
            raise ReductaError(f"intervals must be Overlap(...) or Dominance(...), not {self.intervals!r}.")
        if both := [name for name in self.ignore if name in self.include]:
            raise ReductaError(f"Column {both[0]!r} is in both ignore and include. Take it out of one.")

    def naming_ends(self, pairs: Mapping[str, tuple[str, str]]) -> "TableOptions":
        """These options with the name of each two-column interval replaced by those of its columns."""

        def columns(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(column for name in names for column in pairs.get(name, (name,)))

        return replace(self, ignore=columns(self.ignore), include=columns(self.include), nominal=columns(self.nominal))

    def accepts(self, name: str) -> bool:
        """Whether a column is left out or taken as it is written, so that doubts about its cells do not matter."""
        return name in self.ignore or self.is_nominal(name)

    def is_nominal(self, name: str) -> bool:
        return self.all_nominal or name in self.nominal
