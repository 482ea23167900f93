"""The options of `Table` that decide how its columns are read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

from reducta.errors import ReductaError, require_choice
from reducta.options import as_names
from reducta.relations import Bins, Overlap, Relation

ROLES = ("ignore", "include", "nominal")


@dataclass(frozen=True)
class TableOptions:
    """Checked before any work. `vars` of it are arguments for `Table`."""

    ignore: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    nominal: tuple[str, ...] | Literal["all"] = ()
    missing: str = "tolerate"
    numeric: Relation = Bins()
    intervals: Relation = Overlap()
    pair_adjacent: bool = False
    task: str | None = None
    decision_bins: Bins | None = None

    @classmethod
    def of(cls, **given: Any) -> "TableOptions":
        """From arguments as users write them."""
        for role in given.keys() & ROLES:
            if not (role == "nominal" and isinstance(given[role], str) and given[role] == "all"):
                given[role] = as_names(role, given[role])
        if isinstance(given.get("decision_bins"), Integral):
            given["decision_bins"] = Bins(given["decision_bins"])
        return cls(**given)

    def __post_init__(self) -> None:
        require_choice("missing", self.missing, ("tolerate", "value"))
        for option in ("numeric", "intervals"):
            relation = getattr(self, option)
            if not isinstance(relation, Relation) or relation.compares != option:
                raise ReductaError(f"{option} must be {_choices(option)}, not {relation!r}.")
            if not relation.symmetric:
                raise ReductaError(f"{relation} is not symmetric, and no search here allows for that.")
        if both := [name for name in self.ignore if name in self.include]:
            raise ReductaError(f"Column {both[0]!r} is in both ignore and include. Take it out of one.")
        if self.task is not None:
            require_choice("task", self.task, ("classes", "number"))
        if self.decision_bins is not None:
            if not isinstance(self.decision_bins, Bins) or self.decision_bins.count is None:
                raise ReductaError(
                    f"decision_bins must be a count, or such as Bins(4, 'width'), not {self.decision_bins!r}."
                )
            if self.task == "number":
                raise ReductaError("decision_bins turns the decision into classes, so it cannot go with task='number'.")

    def require_portable(self) -> None:
        """Refuse a relation that workers cannot count."""
        if self.numeric.graded:
            raise ReductaError(f"{self.numeric} runs in one process only. Leave out the engine, or use Radius or Bins.")

    @property
    def named(self) -> tuple[str, ...]:
        """The columns that were given a role."""
        return (*self.ignore, *self.include, *(() if self.nominal == "all" else self.nominal))

    def with_nominal(self, names: Iterable[str]) -> "TableOptions":
        return self if self.nominal == "all" else replace(self, nominal=(*self.nominal, *names))

    def renamed(self, columns: Mapping[str, Iterable[str]]) -> "TableOptions":
        """These options with some names replaced by other columns, or by none."""
        roles: dict[str, Any] = {
            role: tuple(column for name in names for column in columns.get(name, (name,)))
            for role in ROLES
            if (names := getattr(self, role)) != "all"
        }
        return replace(self, **roles)

    def accepts(self, name: str) -> bool:
        """Whether a column is left out or taken as it is written, so that doubts about its cells do not matter."""
        return name in self.ignore or self.is_nominal(name)

    def is_nominal(self, name: str) -> bool:
        return self.nominal == "all" or name in self.nominal


def _choices(option: str) -> str:
    kinds: tuple[Any, ...] = (*Relation.__subclasses__(), Bins)
    return " or ".join(sorted(f"{kind.__name__}(...)" for kind in kinds if kind.compares == option))
