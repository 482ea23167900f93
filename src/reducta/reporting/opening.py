"""The first screen: the verdict in plain words, and what could make it mislead."""

from collections.abc import Sequence
from typing import Any

from reducta.notices import Notice, of_kind
from reducta.options import as_names, name_sets
from reducta.phrasing import counted
from reducta.validation import Evaluation
from reducta.validation import verdict as words
from reducta.validation.trial import Picks

_METHODS = {"reduct": "exact reducts", "selection": "selections", "ranking": "rankings", "given": "a given list"}
_FEW_CLASSES = 5
_WEAK, _POOR = 0.4, 0.25


def judged(evaluation: Evaluation, attributes: Sequence[str], cautions: Sequence[Notice]) -> dict[str, Any]:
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


def _reservation(evaluation: Evaluation, cautions: Sequence[Notice], is_one: bool) -> tuple[str, str]:
    """The tone of a verdict that passes, and what its reader must not overlook."""
    kinds, recall = {caution.kind for caution in cautions}, evaluation.reduct.recall
    if "leak" in kinds:
        return "doubt", ", but check for a leak"
    if kinds & {"shuffled log", "mixed blocks", "chosen on all rows"}:
        return "doubt", ", in a test that is too kind"
    if "other method" in kinds:
        return "doubt", ", if a test of other attributes holds for them"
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


def mismatch(evaluation: Evaluation, picks: Picks) -> list[Notice]:
    """Where the evaluation did not choose its attributes as the result did."""
    are_same = all({*one} == {*picks.attributes} for one in evaluation.reducts)
    if evaluation.method == "given" and are_same:
        text = "These attributes were chosen by the rows that they were then tested on, so the scores are too kind."
        return [Notice("chosen on all rows", f"{text} Leave attributes out of evaluate, so that each fold chooses.")]
    is_same_way = evaluation.method == picks.method and _named(evaluation.trial.request) == _named(picks.result.request)
    if are_same or is_same_way:
        return []
    size = counted(round(evaluation.mean_size), "attribute")
    way = " For an exact reduct, that includes screen=False." if picks.method == "reduct" else ""
    text = f"The scores are those of {_METHODS[evaluation.method]} of about {size}, not chosen as the ones above were."
    return [Notice("other method", f"{text} Give evaluate the same options.{way}")]


def _named(request: dict[str, Any]) -> dict[str, Any]:
    """The options that shape a search, where they are not the defaults."""
    names = ("k", "measure", "rank", "search", "epsilon", "keep")
    named = {name: request[name] for name in names if request.get(name) and request[name] != "forward"}
    return named | {"keep": as_names("keep", named.get("keep")), "together": name_sets(request.get("together"))}
