"""What the search for one reduct, and the check of one, give back."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from reducta.encoding import Column
from reducta.granules import Pair
from reducta.measures.base import Label
from reducta.notices import Deferred, Notice
from reducta.selection.result import Selection

Origin = Literal["keep", "core", "search"]


@dataclass(frozen=True)
class Step:
    """One pick of a search.

    Attributes
    ----------
    attribute : str
    loss : float
        The loss under this attribute and those before it.
    gain : float
        By how much it lowered the loss.
    origin : {"keep", "core", "search"}

    Examples
    --------
    >>> import reducta
    >>> step = reducta.find_reduct(reducta.read("examples/pumps.csv")).steps[0]
    >>> step.attribute, round(step.gain, 2)
    ('seal', 0.34)
    """

    attribute: str
    loss: float
    gain: float
    origin: Origin


class Losses(NamedTuple):
    along: tuple[float, ...]
    """Under no attributes, the first, the first two, and so on."""
    full: float


class Doubts(NamedTuple):
    cautions: tuple[Notice, ...] = ()
    chance_picks: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Reduct:
    """What `find_reduct` found.

    Attributes
    ----------
    attributes : tuple of str
        In the order picked; in column order after a backward search.
    measure : str
    loss, full_loss, empty_loss : float
        The loss under the reduct, under all attributes and under none.
    retained : float
        The share of what all attributes gain over none that the reduct gains too, on this table's own rows.
    steps : tuple of Step
    dropped : tuple of str
        Picked, then found not to be needed.
    reason : str
        Why the search stopped, or why the reduct is empty.
    chance_picks : tuple of str
        The members that only tell this table's rows apart, and do not measurably help to predict held-out ones.
    cautions : tuple of str
        What could make the result mislead. Each has a `kind`. These and `chance_picks` are worked out when first read.
    selection : Selection or None
        Where an estimator took its attributes from `select_attributes`, that result. They need not be a reduct then.

    Examples
    --------
    >>> import reducta
    >>> result = reducta.find_reduct(reducta.read("examples/pumps.csv"))
    >>> result.attributes, result.loss, result.chance_picks
    (('seal', 'vibration_mms', 'bearing_c'), 0.0, ())
    """

    attributes: tuple[str, ...]
    measure: Label
    origins: tuple[Origin, ...]
    losses: Deferred[Losses]
    dropped: tuple[str, ...]
    reason: str
    rank: str
    search: str
    epsilon: float
    rows: int
    columns: tuple[Column, ...]
    doubts: Deferred[Doubts] = field(compare=False)
    request: dict[str, Any] = field(compare=False)
    """The arguments with which `choose_attributes` repeats this search on another table."""
    selection: Selection | None = field(default=None, compare=False, kw_only=True)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in ("attributes", "measure", "loss", "full_loss"))
        return f"{type(self).__name__}({shown})"

    @property
    def loss(self) -> float:
        return self.losses().along[-1]

    @property
    def empty_loss(self) -> float:
        return self.losses().along[0]

    @property
    def full_loss(self) -> float:
        return self.losses().full

    @property
    def steps(self) -> tuple[Step, ...]:
        picks = zip(self.attributes, pairwise(self.losses().along), self.origins, strict=True)
        return tuple(Step(name, after, before - after, origin) for name, (before, after), origin in picks)

    @property
    def retained(self) -> float:
        possible = self.empty_loss - self.full_loss
        return (self.empty_loss - self.loss) / possible if possible > 0 else 1.0

    @property
    def cautions(self) -> tuple[Notice, ...]:
        return self.doubts().cautions

    @property
    def chance_picks(self) -> tuple[str, ...]:
        return self.doubts().chance_picks

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        facts = ("loss", "full_loss", "empty_loss", "retained", "reason", "search", "epsilon", "rows")
        return (
            {name: list(getattr(self, name)) for name in ("attributes", "dropped", "chance_picks", "cautions")}
            | {"measure": str(self.measure), "rank": str(self.rank)}
            | {name: getattr(self, name) for name in facts}
            | {"steps": [asdict(step) for step in self.steps], "columns": [one.to_dict() for one in self.columns]}
        )


@dataclass(frozen=True)
class Check:
    """What `check_reduct` found. It is true if the attributes are a reduct.

    Attributes
    ----------
    is_reduct, meets_goal : bool
    redundant : tuple of str
        Attributes of which any one can go with the goal still met.
    conflicts : tuple of (int, int)
        Where the goal is missed: examples of rows that the full table tells apart and these attributes do not.
    measure : str
    loss, full_loss : float

    Examples
    --------
    >>> import reducta
    >>> check = reducta.check_reduct(reducta.read("examples/papers/cars.csv"), ["price", "size", "max_speed"])
    >>> bool(check), check.meets_goal, check.redundant
    (False, True, ('price',))
    """

    is_reduct: bool
    meets_goal: bool
    redundant: tuple[str, ...]
    conflicts: tuple[Pair, ...]
    measure: str
    loss: float
    full_loss: float

    def __bool__(self) -> bool:
        return self.is_reduct

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return vars(self) | {"redundant": list(self.redundant), "conflicts": [list(pair) for pair in self.conflicts]}
