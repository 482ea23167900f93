"""The first screen: the verdict in plain words, and what could make it mislead."""

from collections.abc import Sequence
from typing import Any

from reducta.notices import Notice, of_kind
from reducta.phrasing import counted
from reducta.validation import Evaluation
from reducta.validation import verdict as words

_METHODS = {"reduct": "exact reducts", "selection": "selections", "ranking": "rankings", "given": "a given list"}
_FEW_CLASSES = 5
_WEAK, _POOR = 0.4, 0.25


def judged(evaluation: Evaluation, attributes: Sequence[str], cautions: Sequence[str]) -> dict[str, Any]:
    name, is_one = evaluation.decision, len(attributes) == 1
    if not attributes:
        tone, headline = (
            "doubt" if evaluation.beats_baseline else "fail",
            f"No attribute was found that predicts {name}.",
        )
    elif evaluation.beats_baseline:
        tone, but = _reservation(evaluation, cautions, is_one)
        subject = "This attribute predicts" if is_one else "These attributes predict"
        headline = f"{subject} {name} better than a guess{but}."
    else:
        subject = "This attribute does" if is_one else "These attributes do"
        unless = ", unless false alarms are accepted" if of_kind("rare class found", evaluation.cautions) else ""
        clearly = "clearly " if evaluation.gain > 0 else ""
        tone, headline = "fail", f"{subject} not predict {name} {clearly}better than a guess{unless}."
    guess = words.against_guess(evaluation) if evaluation.mean_size else "no fold found an attribute that helps"
    scores = " ".join(f"{words.capitalised(one)}." for one in (guess, words.against_all(evaluation)))
    return {"tone": tone, "headline": headline, "sentences": [scores, *filter(None, [words.in_practice(evaluation)])]}


def _reservation(evaluation: Evaluation, cautions: Sequence[str], is_one: bool) -> tuple[str, str]:
    """The tone of a verdict that passes, and what its reader must not overlook."""
    kinds, recall = {getattr(caution, "kind", "") for caution in cautions}, evaluation.reduct.recall
    if "leak" in kinds:
        return "doubt", ", but check for a leak"
    if kinds & {"shuffled log", "mixed blocks"}:
        return "doubt", ", in a test that is too kind"
    if 0 < len(recall) <= _FEW_CLASSES:
        weakest, worst = words.weakest_class(evaluation)
        tone, case = "doubt" if worst < _POOR else "pass", f"{evaluation.decision} is {weakest}"
        if recall[weakest] < _WEAK:
            return tone, f", but miss{'es' * is_one} {'most' if recall[weakest] else 'all'} rows where {case}"
        if worst < _WEAK:
            return tone, f", but most predictions that {case} are wrong"
    return "pass", ""


def unjudged(why: str, reason: str) -> dict[str, Any]:
    return {"tone": "none", "headline": "Not tested on new rows.", "sentences": [why, *filter(None, [reason])]}


def mismatch(evaluation: Evaluation, method: str, attributes: Sequence[str]) -> list[Notice]:
    """Where the evaluation chose its attributes in another way than the result did, and they differ."""
    if evaluation.method == method or all({*one} == {*attributes} for one in evaluation.reducts):
        return []
    way = " For exact reducts, that is screen=False." if method == "reduct" else ""
    size = counted(round(evaluation.mean_size), "attribute")
    text = (
        f"The scores are those of {_METHODS[evaluation.method]} of about {size}, "
        f"which were not chosen as the attributes above were. Give evaluate the same options.{way}"
    )
    return [Notice("other method", text)]
