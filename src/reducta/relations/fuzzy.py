"""The fuzzy-rough relation (Dubois and Prade; Jensen and Shen): rows are similar to a degree."""

from dataclasses import dataclass

from reducta.errors import ReductaError, require_choice
from reducta.options import require_count, require_number
from reducta.relations.base import Cost, Relation

TNORMS = ("lukasiewicz", "minimum", "product")


@dataclass(frozen=True)
class Fuzzy(Relation):
    """Rows are similar to a degree from 0 to 1, and belong to the positive region to a degree.

    It grades every column of the table. Nominal values have the degree 1 or 0, and intervals the share of their
    span that they have in common. The decision may be a number.

    Parameters
    ----------
    radius : float, default 1.0
        The difference, in standard deviations of its column, at which the degree of two numbers has fallen to 0.
    tnorm : {"lukasiewicz", "minimum", "product"}, default "lukasiewicz"
        How the degrees of several attributes are joined.
    neighbours : int, default 1
        A membership is the mean over so many nearest rows, with weights that fall evenly. More than 1 keeps a single
        wrong label from deciding it.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.Table({"x": [0.0, 0.5, 1.5, 2.0], "d": list("aabb")}, numeric=reducta.Fuzzy(2.0))
    >>> reducta.approximate(table).positive_membership.round(2).tolist()
    [0.95, 0.63, 0.63, 0.95]
    """

    radius: float = 1.0
    tnorm: str = "lukasiewicz"
    neighbours: int = 1

    compares = "numeric"
    graded = scaled = True
    tighten, loosen = "lower the radius", "raise the radius"

    def __post_init__(self) -> None:
        require_number("The radius of Fuzzy", self.radius)
        if self.radius == 0:
            raise ReductaError(
                "The radius of Fuzzy must be above 0. To compare numbers by equality, make them nominal."
            )
        require_choice("The tnorm of Fuzzy", self.tnorm, TNORMS)
        require_count("The neighbours of Fuzzy", self.neighbours, least=1)

    def cost(self, spread: float) -> Cost:
        raise ReductaError(f"This needs rows that are similar or not, and {self} grades them. Use Radius or Bins.")
