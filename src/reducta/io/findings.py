"""Word what typing found, once for each kind of thing however many columns share it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from reducta.io.conventions import Finding
from reducta.notices import Notice
from reducta.phrasing import listed


class _Wording(NamedTuple):
    fact: str
    option: str
    """The way out for a file."""
    is_doubt: bool = False
    advice: str = "Correct it, or list the column under nominal or ignore."
    """The way out of a doubt about a table in memory."""


_ALIKE = "Column {column} has {value} at {place} and {detail} elsewhere, and they count as different values."
_FOLD = "--case fold merges them; --case keep accepts them."
_WORDING = {
    "missing": _Wording(
        "Read {marks} as missing in column {column}, first at {place}.", "--not-gaps keeps it as a value."
    ),
    "kept": _Wording("Read {value} as a category in column {column}, first at {place}.", "--gaps reads it as missing."),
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
        "--gaps reads such text as missing.",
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
    "codes": _Wording(
        "Column {column} has {value} at {place} and {detail} elsewhere, which could be two codes or one number.",
        "List it under --nominal to keep them apart, or under --numbers to make them one.",
        is_doubt=True,
        advice="List it under nominal to keep them apart, or convert it to numbers to make them one.",
    ),
    "padded": _Wording(
        "Read {value} at {place} and {detail} as one number in column {column}.", "--nominal keeps them apart."
    ),
}
SPELLING_KINDS = ("codes", "padded")
MISSING_KINDS = ("missing", "kept", "mixed", "stray", "mismatch")
"""Those about words that were, or could be, taken for missing values."""
_LONGEST_QUOTE = 60


class ReadNotice(Notice):
    """A notice that knows what it was worded from."""

    findings: Sequence[Finding] = ()
    gist: object = None
    """What it has in common with its repeats in the other files of a table."""


def told(kind: str, text: str, gist: object = None, findings: Sequence[Finding] = ()) -> ReadNotice:
    """Without a `gist`, only the first notice of its kind is passed on for a table of several files."""
    notice = ReadNotice(kind, text)
    notice.gist, notice.findings = (kind, gist), findings
    return notice


def worded(
    findings: Iterable[Finding], place: Callable[[int], str], in_file: bool
) -> tuple[tuple[Notice, ...], dict[str, Notice]]:
    """The notices, and the doubts by column."""

    def message(finding: Finding) -> str:
        fact, option, is_doubt, advice = _WORDING[finding.kind]
        quoted = {"column": repr(finding.column), "value": repr(finding.value[:_LONGEST_QUOTE])}
        said = fact.format(**finding._asdict() | quoted | {"marks": listed(finding.marks)})
        return f"{said} {option if in_file else advice * is_doubt}".rstrip()

    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding if finding.place else finding._replace(place=place(finding.row)))
    notices, doubts = [], dict[str, Notice]()
    for kind, found in by_kind.items():
        likewise = f" Likewise in {listed(other.column for other in found[1:])}." if found[1:] else ""
        gist = tuple((one.column, one.value, one.marks) for one in found)
        notices.append(told(kind, message(found[0]) + likewise, gist, found))
        doubts |= {one.column: Notice(kind, message(one)) for one in found if _WORDING[kind].is_doubt}
    return tuple(notices), doubts


def once_na_is_missing(notices: Iterable[Notice]) -> Iterator[Notice]:
    """A part's notices, when another part has shown "NA" to be the table's word for a missing value."""
    for notice in notices:
        found = [finding.once_na_is_missing() for finding in getattr(notice, "findings", ())]
        yield from worded(found, str, in_file=True)[0] if notice.kind == "kept" else [notice]


def is_doubt(notice: Notice) -> bool:
    return notice.kind == "mismatch" or (notice.kind in _WORDING and _WORDING[notice.kind].is_doubt)


def without_repeats(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """The first of the notices that differ only in their file and line."""
    firsts: dict[object, Notice] = {}
    for notice in notices:
        firsts.setdefault(getattr(notice, "gist", notice), notice)
    return tuple(firsts.values())


def in_file(file: str, notice: Notice) -> Notice:
    """A notice about one of a table's files."""
    if notice.kind in ("encoding", "variables", "mismatch"):  # these name their file
        return notice
    where = f" of {file}"
    found = [one._replace(place=one.place.removesuffix(where) + where) for one in getattr(notice, "findings", ())]
    return told(notice.kind, f"{file}: {notice}", getattr(notice, "gist", notice), found)
