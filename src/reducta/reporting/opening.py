"""The first screen: the verdict in plain words, and what could make it mislead."""

from collections.abc import Sequence
from typing import Any

from reducta.notices import Notice, of_kind
from reducta.phrasing import counted
from reducta.validation import Evaluation
from reducta.validation import verdict as words

_METHODS = {"reduct": "exact reducts", "selection": "selections", "ranking": "rankings", "given": "a given list"}
_FEW_CLASSES = 5


def judged(evaluation: Evaluation, attributes: Sequence[str], cautions: Sequence[str]) -> dict[str, Any]:
    name, one = evaluation.decision, len(attributes) == 1
    these, s = ("This attribute", "s") if one else ("These attributes", "")
    beats = evaluation.beats_baseline
    if not attributes:
        tone, headline = "doubt" if beats else "fail", f"No attribute was found that predicts {name}."
    elif not beats:
        how = f"{'does' if one else 'do'} not predict {name} {'clearly ' * (evaluation.gain > 0)}better than a guess"
        tone, headline = "fail", f"{these} {how}."
    else:
        tone, but = "pass", ""
        recall = evaluation.reduct.recall
        weakest = min(recall, key=recall.__getitem__) if 0 < len(recall) <= _FEW_CLASSES else None
        if any(getattr(caution, "kind", "") == "leak" for caution in cautions):
            tone, but = "doubt", ", but check for a leak"
        elif of_kind("shuffled log", evaluation.cautions) or of_kind("mixed blocks", evaluation.cautions):
            tone, but = "doubt", ", in a test that is too kind"
        elif weakest is not None and recall[weakest] < 0.4:
            tone = "doubt" if recall[weakest] < 0.25 else "pass"
            but = f", but miss{'es' * one} {'most' if recall[weakest] else 'all'} rows where {name} is {weakest}"
        headline = f"{these} predict{s} {name} better than a guess{but}."
    sentences = [words.against_guess(evaluation) if evaluation.mean_size else "no fold found an attribute that helps"]
    sentences = [f"{words.capitalised(one)}." for one in (*sentences, words.against_all(evaluation))]
    return {
        "tone": tone,
        "headline": headline,
        "sentences": [" ".join(sentences), *filter(None, [words.in_practice(evaluation)])],
    }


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
