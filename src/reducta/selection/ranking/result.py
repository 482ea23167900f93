"""What `rank_attributes` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from reducta.notices import Notice


@dataclass(frozen=True)
class RankedAttribute:
    """One line of a `Ranking`.

    Attributes
    ----------
    attribute : str
    score : float
        From 0 to 1: the share of the decision's entropy that it removes, alone or beside one other attribute.
    relevant : bool
        Whether it beats chance: `p_value` is at most 0.02.
    p_value : float
        It allows for every test made on the table, so most are 1.
    chosen : float
        The share of selections, each on a part of the rows, that pick it.
    only_with : tuple of str
        If it is relevant but does not beat chance alone: the attributes beside which it does so best.
    stand_ins : tuple of str
        The attributes that can replace it, closest first. Empty unless it is relevant.

    Examples
    --------
    >>> import reducta
    >>> best = reducta.rank_attributes(reducta.read("examples/pumps.csv")).entries[0]
    >>> best.relevant, best.chosen
    (True, 1.0)
    """

    attribute: str
    score: float
    relevant: bool
    p_value: float
    chosen: float
    only_with: tuple[str, ...]
    stand_ins: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Ranking:
    """Every attribute, best first: the relevant ones by score, then the rest.

    Attributes
    ----------
    entries : tuple of RankedAttribute
    attributes : tuple of str
    relevant : tuple of str
        Those that beat chance, redundant or not.
    rows : int
        How many rows were tested.
    runs : int
        How many selections `chosen` is a share of.
    cautions : tuple of str
    request : dict
        The arguments that repeat it on another table.

    Examples
    --------
    >>> import reducta
    >>> sorted(reducta.rank_attributes(reducta.read("examples/pumps.csv")).relevant)
    ['bearing_c', 'current_a', 'noise_db', 'seal', 'vibration_mms']
    """

    entries: tuple[RankedAttribute, ...]
    rows: int
    runs: int
    cautions: tuple[Notice, ...]
    request: dict[str, Any] = field(compare=False)

    def __repr__(self) -> str:
        return f"<Ranking: {len(self.relevant):,} of {len(self.entries):,} attributes relevant>"

    @property
    def attributes(self) -> tuple[str, ...]:
        """All of them, best first."""
        return tuple(entry.attribute for entry in self.entries)

    @property
    def relevant(self) -> tuple[str, ...]:
        """Those that beat chance, best first."""
        return tuple(entry.attribute for entry in self.entries if entry.relevant)

    def to_frame(self) -> pl.DataFrame:
        """A row for each attribute, with the fields of `RankedAttribute` as its columns."""
        names = pl.List(pl.String)
        types = pl.String, pl.Float64, pl.Boolean, pl.Float64, pl.Float64, names, names
        schema: dict[str, Any] = dict(zip(RankedAttribute.__annotations__, types, strict=True))
        return pl.DataFrame(self.to_dict()["entries"], schema)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "attributes": list(self.attributes),
            "relevant": list(self.relevant),
            "entries": [
                asdict(one) | {"only_with": list(one.only_with), "stand_ins": list(one.stand_ins)}
                for one in self.entries
            ],
            "rows": self.rows,
            "runs": self.runs,
            "cautions": list(self.cautions),
        }
