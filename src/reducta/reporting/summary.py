"""Gather what a report shows, as plain values. A section with nothing to show is None."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from reducta.errors import ReductaError
from reducta.notices import Notice
from reducta.phrasing import amount, counted
from reducta.reduction.results import Reduct
from reducta.reporting import charts, opening, specialists
from reducta.reporting.held_out import MOST_ROWS, Result, cross_validate
from reducta.reporting.profiles import profiles
from reducta.rules import induce_rules
from reducta.rules.display import tabulated
from reducta.runtime.progress import report
from reducta.selection.ranking import Ranking, stand_ins
from reducta.selection.result import Selection
from reducta.table import Table
from reducta.validation import Evaluation
from reducta.validation import verdict as words
from reducta.validation.subject import Subject
from reducta.validation.trial import Picks

_MOST_RULES = 50
_MOST_CHARTS = 60
_MOST_STAND_INS = 3
_MOST_RANKED = 200
_IRRELEVANT_SHOWN = 10
_SUPERSEDES = {"leak": "leak", "chosen on all rows": "given attributes"}
"""A result's caution, and the evaluation's that it makes needless."""
_SECTIONS = ("curve", "timeline", "profiles", "ranking", "validation", "rules", "picks", "regions")


def summarise(table: Table, subject: Subject | None, picks: Picks, evaluation: Evaluation | None) -> dict[str, Any]:
    """`subject` holds the table's rows, or a sample, if it has a decision. Given attributes have no result."""
    attributes, result = list(picks.attributes), picks.result
    summary: dict[str, Any] = dict.fromkeys(_SECTIONS) | ({} if result is None else result.to_dict())
    summary |= {
        "attributes": attributes,
        "decision": table.decision.name if table.decision else None,
        "width": len((subject.table if subject else table).attributes),
        "about": [*_files(table), counted(len(table), "row")],
        "notices": list(table.notices),
        "columns": [column.to_dict() for column in table.columns],
        "marks": _marks(result),
        "stand_ins": {},
    }
    cautions, why = list(() if result is None else result.cautions), "The table has no decision to predict."
    drawn = subject
    if subject and evaluation is None and result is not None:
        try:
            evaluation = cross_validate(subject, result)
            drawn = evaluation.subject
        except ReductaError as refusal:  # a single row, say
            why = str(refusal)
    if evaluation:
        cautions += [] if result is None else opening.mismatch(evaluation, picks)
        said = {_SUPERSEDES.get(caution.kind) for caution in cautions}
        cautions += [caution for caution in evaluation.cautions if caution.kind not in said]
        summary |= _validation(evaluation, len(attributes)) | {
            "verdict": opening.judged(evaluation, attributes, cautions)
        }
        summary["about"].append(f"tested on {words.method(evaluation).removesuffix('.')}")
    else:
        summary["verdict"] = opening.unjudged(why, summary.get("reason", ""))
    summary["cautions"] = cautions

    report("Drawing the report")
    summary |= _exact_sections(table, drawn, result, attributes)
    if isinstance(result, Ranking) and result.entries:
        summary["ranking"] = _ranking(result)
    if subject and attributes:
        summary |= _attributes(subject, attributes, summary["marks"])
        try:
            summary["rules"] = _rules(subject, attributes, evaluation)
        except ReductaError as refusal:
            cautions.append(Notice("no rules", f"No rules are shown. {refusal}"))
    return summary


def _files(table: Table) -> list[str]:
    paths = table.backend.paths
    return [counted(len(paths), "file")] if len(paths) > 1 else [path.name for path in paths]


def _marks(result: Result | None) -> dict[str, str]:
    """The picks that do not help on held-out rows."""
    if isinstance(result, Selection):
        return {step.attribute: "past the stop" for step in result.steps[: len(result)] if step.past_stop}
    return dict.fromkeys(result.chance_picks, "no help on new rows") if isinstance(result, Reduct) else {}


def _validation(evaluation: Evaluation, chosen: int) -> dict[str, Any]:
    headers, rows = words.tabulated(evaluation)
    scores = {"headers": headers, "rows": rows, "glossary": words.glossary(evaluation)}
    return {
        "validation": evaluation.to_dict(),
        "scores": scores | {"caption": f"{words.method(evaluation)} {words.choosing(evaluation)}"},
        "curve": charts.curve(evaluation, chosen),
        "timeline": charts.timeline(evaluation),
    }


def _exact_sections(
    table: Table, subject: Subject | None, result: Result | None, attributes: Sequence[str]
) -> dict[str, Any]:
    """A reduct's are of all rows, as it is. Others' are of a sample, so that they cost no more than the result did."""
    if isinstance(result, Reduct):
        found = specialists.of_reduct(table, result)
    elif subject and attributes and table.is_exact:
        table, whole = subject.sampled(MOST_ROWS).table, len(table)
        found = specialists.of_table(table)
        found |= {"exact_rows": f"a sample of {counted(len(table), 'row')}"} if len(table) < whole else {}
    else:
        return {}
    if table.task == "classes" and attributes:
        with suppress(ReductaError):  # a graded relation has no crisp regions
            found["regions"] = specialists.regions(table, attributes)
    return {"exact_rows": "this table's rows"} | found


def _attributes(subject: Subject, attributes: list[str], marks: dict[str, str]) -> dict[str, Any]:
    local = subject.table
    shown = [name for name in attributes if name in local.attributes][:_MOST_CHARTS]
    weights = None if local.is_balanced else local.weights
    found = stand_ins(local, [name for name in shown if name not in marks])
    others = {name: [one for one in names if one not in attributes][:_MOST_STAND_INS] for name, names in found.items()}
    notes = {
        "Rows count by their weights.": weights is not None,
        f"From a sample of {counted(len(local), 'row')}.": subject.sampled_from,
        f"These are the first {len(shown)}.": len(attributes) > _MOST_CHARTS,
        "A stand-in is a column that was not chosen and says much the same.": any(others.values()),
    }
    caption = _joined(notes)
    return {"profiles": profiles(local, shown, weights) | {"caption": caption} if shown else None, "stand_ins": others}


def _ranking(ranking: Ranking) -> dict[str, Any]:
    shown = ranking.entries[: min(len(ranking.relevant) + _IRRELEVANT_SHOWN, _MOST_RANKED)]
    best, rest = max(one.score for one in shown) or 1, len(ranking.entries) - len(shown)
    runs = counted(ranking.runs, "selection")
    notes = {
        "The score is the share of the uncertainty that an attribute removes, alone or beside one other.": True,
        "An attribute marked “chance” does no better than luck could.": not shown[-1].relevant,
        f"Chosen is the share of {runs}, each on a part of the rows, that pick it.": ranking.runs,
        f"The {rest:,} that come after these are not shown.": rest,
    }
    lines = [vars(one) | {"length": max(one.score, 0) / best} for one in shown]
    columns = {"has_runs": bool(ranking.runs), "has_stand_ins": any(one.stand_ins for one in shown)}
    return columns | {"shown": lines, "caption": _joined(notes)}


def _joined(notes: dict[str, Any]) -> str:
    return " ".join(note for note, applies in notes.items() if applies)


def _rules(subject: Subject, attributes: list[str], evaluation: Evaluation | None) -> dict[str, Any] | None:
    rules = induce_rules(subject.table, attributes, **subject.context())
    if not rules.conditions:
        return None
    headers, rows = tabulated(rules, _MOST_RULES)
    default = amount(rules.default, 4) if isinstance(rules.default, float) and not rules.classes else rules.default
    failed = evaluation and evaluation.classifier == "rules" and not evaluation.beats_baseline
    notes = {
        "Rules like these did not clearly beat a guess on held-out rows, so do not act on them.": failed,
        f"The first rule that a row meets decides it; otherwise {rules.target} is {default}.": True,
        "Support is the number of rows that bear a rule out, and coverage their share of the class.": rules.classes,
        "Confidence is how often it should be right on the new rows that it decides.": rules.classes,
        "It is certain in this table if no row here contradicts it.": rules.classes,
        "Support is the number of rows that meet a rule.": not rules.classes,
        f"These are the first {len(rows)} of {len(rules):,}.": len(rules) > len(rows),
    }
    shown = [
        rule.to_dict() | {"conditions": [str(one) for one in rule.conditions]} for rule in rules.rules[:_MOST_RULES]
    ]
    facts = {"count": len(rules), "shown": shown, "default": rules.default}
    return facts | {"caption": _joined(notes), "headers": headers, "rows": rows}
