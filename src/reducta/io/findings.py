"""Word what typing found, once for each kind of thing however many columns share it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from reducta.io.conventions import Finding
from reducta.phrasing import listed


class _Wording(NamedTuple):
    fact: str
    option: str
    """The way out for a file."""
    is_doubt: bool = False


_ALIKE = "Column {column} has {value} at {place} and {detail} elsewhere, and they count as different values."
_FOLD = "--case fold merges them; --case keep accepts them."
_WORDING = {
    "gap": _Wording("Read {detail} as a gap in column {column}, first at {place}.", "--not-gaps keeps it as a value."),
    "kept": _Wording("Read {value} as a category in column {column}, first at {place}.", "--gaps makes it a gap."),
    "thousands": _Wording(
        "Read the comma in {value} as a thousands mark in column {column}, first at {place}.",
        "--decimal , makes it a decimal comma.",
    ),
    "points": _Wording(
        "Read the point in {value} as a thousands mark in column {column}, first at {place}.",
        "--decimal . makes it a decimal point.",
    ),
    "mixed": _Wording(
        "Column {column} mixes numbers with text such as {value} at {place}, so all its values are categories.",
        "--gaps makes such text a gap.",
    ),
    "stray": _Wording(
        "Column {column} holds numbers, but {place} has {value}{detail}.",
        "Correct it, name it under --gaps, or list the column under --nominal or --ignore.",
        is_doubt=True,
    ),
    "decimal": _Wording(
        "In column {column}, the comma in {value} at {place} could mark decimals or thousands.",
        "Give --decimal , or --decimal . to settle it.",
        is_doubt=True,
    ),
    "dates": _Wording(
        "In column {column}, day and month could swap, as in {value} at {place}, so the dates stay text.",
        "--dates dmy or --dates mdy settles it.",
    ),
    "alike": _Wording(_ALIKE, _FOLD),
    "misspelt": _Wording(_ALIKE, _FOLD, is_doubt=True),
}
_LONGEST_QUOTE = 60


def worded(
    findings: Iterable[Finding], place: Callable[[int], str], in_file: bool
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The notices, and the doubts by column."""

    def message(finding: Finding) -> str:
        fact, option, is_doubt = _WORDING[finding.kind]
        value = repr(finding.value[:_LONGEST_QUOTE])
        said = fact.format(column=repr(finding.column), value=value, place=place(finding.row), detail=finding.detail)
        advice = option if in_file else "Correct it, or list the column under nominal or ignore." if is_doubt else ""
        return f"{said} {advice}".rstrip()

    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    notices = tuple(
        message(first) + (f" Likewise in {listed(other.column for other in rest)}." if rest else "")
        for first, *rest in by_kind.values()
    )
    doubted = (finding for kind, found in by_kind.items() if _WORDING[kind].is_doubt for finding in found)
    return notices, {finding.column: message(finding) for finding in doubted}
