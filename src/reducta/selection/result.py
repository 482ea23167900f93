"""What `select_attributes` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reducta.notices import Notice


class SelectionStep(NamedTuple):
    """One pick of a `Selection`.

    Attributes
    ----------
    attribute : str
    score : float
        The share of the squared error that the picks so far remove, when each row is predicted by a vote of similar
        other rows: R² for a number, and the Brier skill score for classes. 0 is a guess and 1 is perfect. The picks
        were chosen by these same rows, so it flatters them; `evaluate` gives a fair score.
    accuracy : float or None
        How often that vote is right, for classes.
    past_stop : bool
        Whether it comes after the last pick that helps.
    evidence : str or None
        Why it stays: "keep"; "vote" if the score rose; "effect" if it explains errors of the vote all over the table;
        "pair" if it helps with one other; "granules" if it sorts the classes among rows that were equal; "design" if a
        table of all combinations needs it. None if only the picks after it show that, or nothing does.

    Examples
    --------
    >>> import reducta
    >>> step = reducta.select_attributes(reducta.read("examples/pumps.csv")).steps[0]
    >>> step.attribute, step.past_stop, step.evidence
    ('seal', False, 'vote')
    """

    attribute: str
    score: float
    accuracy: float | None
    past_stop: bool
    evidence: str | None


@dataclass(frozen=True)
class Selection:
    """The attributes that predict the decision of new rows.

    Attributes
    ----------
    attributes : tuple of str
        In the order picked. Empty if nothing helps.
    steps : tuple of SelectionStep
        Each pick with its held-out score, and a few past the stop. Attributes that come together share a score.
    reason : str
        Why the selection ends where it does.
    cautions : tuple of str
        What may mislead, such as a possible leak. Each has a `kind`.
    metric : {"brier_skill", "r2"}
        What the steps' scores are.
    baseline_accuracy : float or None
        That of always guessing the commonest class.
    held_out : str
        Which rows were kept from voting on a row, in a few words.
    rows : int
        How many rows were judged: all, or a sample of a tall table.

    Examples
    --------
    >>> import reducta
    >>> selection = reducta.select_attributes(reducta.read("examples/pumps.csv"))
    >>> selection.attributes, selection.held_out
    (('seal', 'vibration_mms', 'bearing_c'), 'other rows')
    """

    attributes: tuple[str, ...]
    steps: tuple[SelectionStep, ...]
    reason: str
    metric: str
    baseline_accuracy: float | None
    held_out: str
    rows: int
    cautions: tuple[Notice, ...]
    request: dict[str, Any] = field(compare=False, repr=False)
    """The arguments that were given with the table."""

    def __len__(self) -> int:
        return len(self.attributes)

    @property
    def score(self) -> float:
        """That of the last attribute's step, or 0."""
        return self.steps[len(self) - 1].score if self.attributes else 0.0

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "attributes": list(self.attributes),
            "steps": [step._asdict() for step in self.steps],
            "reason": self.reason,
            "cautions": [str(caution) for caution in self.cautions],
            "score": self.score,
            "metric": self.metric,
            "baseline_accuracy": self.baseline_accuracy,
            "held_out": self.held_out,
            "rows": self.rows,
        }
