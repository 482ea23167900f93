"""Put an evaluation into words. The command line and the report both quote these."""

from typing import TYPE_CHECKING, Any

from reducta.notices import Notice
from reducta.phrasing import amount, counted, share

if TYPE_CHECKING:
    from reducta.validation.results import Evaluation

_SPLITS = {
    "shuffled": ("shuffled fold", "shuffled folds"),
    "time": ("fold in time order", "folds in time order"),
    "group": ("fold of whole groups", "folds of whole groups"),
    "given": ("given fold", "given folds"),
}
_JUDGES = {"rules": "rules", "similarity": "a vote of similar rows", "boosting": "gradient boosting"}
_MOST_RECALLS = 30


def metric(result: "Evaluation") -> str:
    return "balanced accuracy" if result.reduct.r2 is None else "R²"


def meaning(result: "Evaluation") -> str:
    if result.reduct.r2 is None:
        return "Balanced accuracy is the share of each class that is found, averaged over the classes."
    return f"R² is the share of the variation in {result.decision} that is explained."


def glossary(result: "Evaluation") -> str:
    if result.reduct.r2 is not None:
        return f"{meaning(result)} The trivial guess is the mean of the rows learnt from."
    return (
        "Recall is the share of a class that is found, and balanced accuracy its mean. AUC is how often a row of a "
        "class is ranked above one of another. Log loss punishes confident mistakes, so lower is better. The trivial "
        "guess is the commonest class of the rows learnt from."
    )


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def score_text(result: "Evaluation", score: float) -> str:
    return share(score) if result.reduct.r2 is None else _decimal(score)


def _decimal(value: float) -> str:
    """Shows 1.000 only when it is."""
    return f"{min(value, 0.999) if value < 1 else value:z,.3f}"


def _gap(result: "Evaluation", difference: float) -> str:
    return f"{abs(difference) * 100:.1f} points" if result.reduct.r2 is None else f"{abs(difference):,.3f}"


def verdict(result: "Evaluation") -> str:
    if not result.width:
        return "The table has no attributes, so nothing beats the trivial guess."
    if not result.mean_size:
        return f"No attribute was chosen, so nothing beats the trivial guess; {against_all(result)}."
    subject = "given" if result.method == "given" else "chosen"
    outcome = "beat" if result.beats_baseline else "do not clearly beat" if result.gain > 0 else "do not beat"
    return f"The {subject} attributes {outcome} the trivial guess: {against_guess(result)}; {against_all(result)}."


def against_guess(result: "Evaluation") -> str:
    ours, guess = (score_text(result, one) for one in (result.reduct.score, result.baseline))
    scores = f"{metric(result)} on held-out rows is {ours} against {guess} for a guess"
    if result.gain <= 0:
        return scores
    luck = _gap(result, result.noise).removesuffix(" points")
    return f"{scores}, a gain of {_gap(result, result.gain)} where luck could give {luck}"


def against_all(result: "Evaluation") -> str:
    everything = f"all {result.width:,} attributes score" if result.width != 1 else "the only attribute scores"
    scores = f"{everything} {score_text(result, result.all_columns.score)}"
    if not result.mean_size:
        return f"{scores} in {metric(result)}, against {score_text(result, result.baseline)} for a guess"
    if round(result.shortfall, 3) == 0:
        return f"{scores} too"
    clear = "" if abs(result.shortfall) > result.shortfall_noise else ", though that could be luck"
    return f"{scores}, which is {_gap(result, result.shortfall)} {'more' if result.shortfall > 0 else 'less'}{clear}"


def weakest_class(result: "Evaluation") -> tuple[Any, float]:
    """The class with the lowest recall or precision, and that share."""
    scores = result.reduct
    worst = {name: min(found, scores.precision.get(name, 0)) for name, found in scores.recall.items()}
    return min(worst.items(), key=lambda item: (item[1], result.majority.recall[item[0]]))


def in_practice(result: "Evaluation") -> str | None:
    """What the score means for the weakest class, or in the decision's own unit."""
    scores, name = result.reduct, result.decision
    if not result.mean_size:
        return None
    if scores.mae is not None and result.majority.mae is not None:
        ours, guess = amount(scores.mae), amount(result.majority.mae)
        return f"A prediction of {name} is off by {ours} on average, and a guess by {guess}."
    weakest, worst = weakest_class(result)
    if worst == 1:
        return None
    if scores.recall[weakest] == 0:
        return f"The predictions find none of the rows where {name} is {weakest}."
    found, right = (
        ", the least of any class" if one[weakest] == worst and len(scores.recall) > 2 else ""
        for one in (scores.recall, scores.precision)
    )
    return (
        f"The predictions find {share(scores.recall[weakest])} of the rows where {name} is {weakest}{found}. "
        f"When they say {weakest}, they are right {share(scores.precision[weakest])} of the time{right}."
    )


def rare_class(name: Any, part: float, balanced: "Evaluation") -> Notice:
    """From the same attributes under balanced weights."""
    rare = f"Only {share(part)} of the rows have {balanced.decision} = {name}, so it seldom pays to predict that."
    if not balanced.beats_baseline or not balanced.reduct.recall[name]:
        return Notice("rare class", f"{rare} Giving it as much weight as the others does not clearly help.")
    return Notice(
        "rare class found",
        f"{rare} With weights='balanced' (--weights balanced) the same attributes do beat a guess: they find "
        f"{share(balanced.reduct.recall[name])} of those rows, and {share(balanced.reduct.precision[name])} of their "
        "alarms are right.",
    )


def method(result: "Evaluation") -> str:
    judge = _JUDGES.get(result.classifier, result.classifier)
    return f"{counted(result.folds, *_SPLITS[result.split])}, predicted by {judge}."


def choosing(result: "Evaluation") -> str:
    if result.method == "given":
        return f"Every fold used the {counted(len(result.chosen), 'given attribute')}."
    size = f"{result.mean_size:.1f}".removesuffix(".0")
    empty = result.reducts.count(())
    guessed = f" {empty} of the {result.folds} chose none, and guessed." if 0 < empty < result.folds else ""
    return (
        f"Each fold chose its own attributes without its held-out rows: {size} of {result.width:,} on average.{guessed}"
    )


def tabulated(result: "Evaluation") -> tuple[list[str], list[list[str]]]:
    """The headers and rows of every score that the judge gave."""
    kinds: dict[str, tuple[str, Any]] = {
        "balanced accuracy": ("balanced_accuracy", share),
        "accuracy": ("accuracy", share),
        "AUC": ("auc", _decimal),
        "log loss": ("log_loss", "{:.3f}".format),
        "R²": ("r2", _decimal),
        "mean absolute error": ("mae", amount),
    }
    scores, rows = result.scores.values(), []
    for label, (name, show) in kinds.items():
        values = [getattr(one, name) for one in scores]
        if None not in values:
            rows.append([label, *map(show, values)])
    recall = result.reduct.recall
    weakest = sorted(recall, key=recall.__getitem__)[:_MOST_RECALLS]
    rows += [[f"recall of {name}", *(share(one.recall[name]) for one in scores)] for name in recall if name in weakest]
    return ["", "given" if result.method == "given" else "chosen", "all attributes", "trivial guess"], rows
