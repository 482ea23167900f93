"""Which measure may be used where. The argument checks, the tests and the table in the docs all follow from here."""

from typing import NamedTuple

from reducta.errors import ReductaError, require_choice
from reducta.measures.base import Count, Label, Measure
from reducta.measures.builtin import ENTROPY, GRADED_POSITIVE, GRANULARITY, MEASURES, PLAIN_GRANULARITY, POSITIVE


class Setting(NamedTuple):
    """A table and a request, as far as they bear on the measure."""

    decided: bool = True
    equivalence: bool = True
    graded: bool = False
    approximate: bool = False
    """Whether epsilon is above zero."""
    all_reducts: bool = False


SETTINGS = {
    "equivalence": Setting(),
    "similarity": Setting(equivalence=False),
    "`Fuzzy`": Setting(equivalence=False, graded=True),
    "no decision": Setting(decided=False),
    "`epsilon` > 0": Setting(approximate=True),
    "all reducts": Setting(all_reducts=True),
}


def refusal(measure: Measure, setting: Setting) -> str | None:
    """Why the measure has no meaning here, as the end of a sentence that begins with its name."""
    if setting.graded and not measure.takes_degrees:
        return "has no meaning for degrees of similarity. Use 'positive', or Bins or Radius."
    if not setting.decided and _for_table(measure, setting).needs_decision:
        return "needs a decision. Name one" + ("." if setting.graded else ", or use 'granularity'.")
    if Count.SIGNATURES in measure.needs and not setting.equivalence:
        return (
            "needs rows that are equal or not, and this table has tolerated missing values, intervals or a radius. "
            "Use 'upper' or 'granularity', or missing='value' with bins."
        )
    if measure.monotone == "at zero" and setting.approximate:
        return "works only with epsilon=0. Use 'entropy' for an approximate reduct."
    if measure.monotone == "never" and setting.all_reducts:
        return "can rise as attributes are added, so its reducts have no clauses. Use 'positive', or find_reduct."
    return None


def choose(given: str | Measure | None, setting: Setting, parameter: str = "measure") -> Measure:
    """The measure that a user gave, or the default goal. Refuses every combination that has no meaning."""
    if given is None:
        exact_similarity = not (setting.equivalence or setting.approximate)
        given = POSITIVE if setting.graded else GRANULARITY if exact_similarity or not setting.decided else ENTROPY
    elif isinstance(given, Label):
        given = given.measure
    elif not isinstance(given, Measure):
        require_choice(parameter, given, MEASURES)
        given = MEASURES[given]
    measure = MEASURES[given.name] if given in (PLAIN_GRANULARITY, GRADED_POSITIVE) else given
    if reason := refusal(measure, setting):
        raise ReductaError(f"{parameter}={str(measure)!r} {reason}")
    return _for_table(measure, setting)


def default_rank(setting: Setting) -> Measure:
    return choose(None, setting._replace(approximate=True))


def _for_table(measure: Measure, setting: Setting) -> Measure:
    if measure == POSITIVE and setting.graded:
        return GRADED_POSITIVE
    return PLAIN_GRANULARITY if measure == GRANULARITY and not setting.decided else measure
