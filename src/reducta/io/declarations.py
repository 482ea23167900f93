"""Text formats that declare their columns above the rows: ARFF, KEEL and RSES."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from reducta.errors import ReductaError
from reducta.io.conventions import Conventions
from reducta.io.layout import Layout
from reducta.io.limits import check_shape
from reducta.io.locations import open_content
from reducta.io.options import ReadOptions
from reducta.io.records import Record, split_records, text_lines
from reducta.io.rows import Rows, parse_records, source_of
from reducta.io.source import Source, pick, unique_names

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_RSES_ATTRIBUTE = re.compile(rf"({_QUOTED}|\S+)\s+(numeric|symbolic|string)\b.*", re.IGNORECASE)
_SMALL_CODES = re.compile(r"\{\s*('?-?\d+'?\s*,\s*){0,9}'?-?\d+'?\s*\}")  # read as categories even as numbers


class _Declared(NamedTuple):
    names: list[str]
    nominal: set[str]
    records: Iterator[Record]
    outputs: tuple[str, ...] = ()
    rows: int | None = None


Declare = Callable[[str, Iterator[str]], _Declared]


def declaring_format(file: str, head: list[str]) -> Declare | None:
    """The reader for these first lines; None if they are plain delimited text."""
    lines = [line.strip() for line in head if line.strip() and not line.lstrip().startswith(("%", "!"))]
    first, second = [*lines, "", ""][:2]
    for name, is_it in (
        ("Rseslib's own", first.startswith("\\beginheader")),
        ("the LERS", re.match(r"<[\sadx]+(>|$)", first)),
        ("the LIBSVM", re.fullmatch(r"\S+( +\d+:[-+.\deE]+){2,}", first) and " 1:" in "".join(lines)),
        ("the JSON", re.match(r'\[?\s*\{\s*"|[\[{]$', first)),
        ("the XML or HTML", re.match(r"<(\?xml|!doctype|html|table)", first, re.IGNORECASE)),
    ):
        if is_it:
            raise ReductaError(f"{file} is in {name} format, which Reducta does not read. Save it as CSV or ARFF.")
    if re.match(r"@(relation|attribute)\b", first, re.IGNORECASE):
        return _arff
    if first.upper().startswith("TABLE") and re.fullmatch(r"ATTRIBUTES\s+\d+", second, re.IGNORECASE):
        return _rses
    sizes = re.fullmatch(r"\d+\s+(\d+)", first)
    return _first_rses if sizes and int(sizes[1]) == len(second.split()) > 2 else None


def read_declared(file: str, content: Path | bytes, declare: Declare, options: ReadOptions) -> Source:
    declared = declare(file, text_lines(file, open_content(content)))
    check_shape(file, 0, len(declared.names))
    if not declared.names:
        raise ReductaError(f"{file} declares no attributes.")
    names, notices = unique_names(declared.names)
    layout = Layout(names, 1, notices=tuple(notices))
    conventions = Conventions(options, file, "text", frozenset(declared.nominal), decimal=".")
    source = source_of(partial(_parse, content, declare, layout, conventions), layout, conventions)
    if declared.rows not in (None, len(source)) and not options.ragged:
        raise ReductaError(
            f"{file} declares {declared.rows:,} rows but holds {len(source):,}. Correct it, or give --ragged skip."
        )
    if declared.outputs and tuple(names[-len(declared.outputs) :]) != declared.outputs:
        return replace(source, cells=pick(source.frame, sorted(names, key=declared.outputs.__contains__)))
    return source


def _parse(content: Path | bytes, declare: Declare, layout: Layout, conventions: Conventions, as_text: bool) -> Rows:
    records = declare(conventions.file, text_lines(conventions.file, open_content(content))).records
    return parse_records(conventions.file, records, layout, conventions, as_text)


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    return ((at, text) for at, line in enumerate(lines, 1) if (text := line.strip()) and not text.startswith("%"))


def _unquoted(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name


def _arff(file: str, lines: Iterator[str]) -> _Declared:
    """KEEL is ARFF with ranges after the types, lists of inputs and outputs, and plain comma-separated rows."""
    names, kinds, is_keel = [], [], False
    outputs: tuple[str, ...] = ()
    for at, statement in _statements(lines):
        keyword, *rest = statement.split(maxsplit=1)
        if found := _ATTRIBUTE.fullmatch(statement):
            names.append(_unquoted(found[1]))
            kinds.append(found[2])
            is_keel |= found[2].endswith("]")
            if found[2].lower().startswith("relational"):
                raise ReductaError(f"Line {at} of {file} declares a relational attribute, which Reducta does not read.")
        elif keyword.lower().startswith(("@input", "@output")):
            is_keel = True
            if keyword.lower().startswith("@output"):
                outputs = tuple(name.strip() for name in "".join(rest).split(","))
        elif keyword.lower() == "@data":
            pairs = zip(names, kinds, strict=True)
            nominal = {name for name, kind in pairs if kind.startswith("{") and not _SMALL_CODES.fullmatch(kind)}
            records = _keel_records(file, lines, at + 1) if is_keel else _arff_records(file, lines, at + 1, kinds)
            return _Declared(names, nominal, records, outputs)
        elif keyword.lower() != "@relation":
            raise ReductaError(f"Line {at} of {file} should declare an attribute or say @data: {statement[:60]!r}.")
    raise ReductaError(f"{file} has no @data line.")


def _keel_records(file: str, lines: Iterator[str], first_line: int) -> Iterator[Record]:
    return split_records(file, (line.replace("<null>", "?") for line in lines), ",", first_line)


def _arff_records(file: str, lines: Iterator[str], first_line: int, kinds: list[str]) -> Iterator[Record]:
    """The library is told that all but nominal attributes are strings, so that it hands back cells as written."""
    import arff

    at = first_line - 1

    def numbered() -> Iterator[str]:
        nonlocal at
        for line in lines:
            at += 1
            yield line

    types = (kind[: kind.rfind("}") + 1] if kind.startswith("{") else "string" for kind in kinds)
    header = ["@relation table", *(f"@attribute a{position} {kind}" for position, kind in enumerate(types)), "@data"]
    try:
        for row in arff.load(chain(header, numbered()), return_type=arff.DENSE_GEN)["data"]:
            yield Record(at, ["?" if cell is None else cell for cell in row])
    except (arff.ArffException, ValueError) as error:
        if at < first_line:
            raise ReductaError(f"{file} has a list of nominal values that is not valid ARFF.") from error
        is_value = isinstance(error, arff.BadNominalValue)
        fault = (
            "has a value that its attribute does not declare" if is_value else f"is not a row of {len(kinds):,} values"
        )
        raise ReductaError(f"Line {at} of {file} {fault}. Correct it.") from error


def _rses(file: str, lines: Iterator[str]) -> _Declared:
    names, nominal = list[str](), set[str]()
    for at, statement in _statements(lines):
        if found := re.fullmatch(r"OBJECTS\s+(\d+)", statement, re.IGNORECASE):
            return _Declared(names, nominal, _rses_records(file, lines, at + 1), rows=int(found[1]))
        if names or not statement.upper().startswith(("TABLE", "ATTRIBUTES")):
            if not (found := _RSES_ATTRIBUTE.fullmatch(statement)):
                raise ReductaError(
                    f"Line {at} of {file} should declare an attribute or the OBJECTS: {statement[:60]!r}."
                )
            names.append(_unquoted(found[1]))
            nominal.update(names[-1:] if found[2].lower() != "numeric" else ())
    raise ReductaError(f"{file} has no OBJECTS line.")


def _first_rses(file: str, lines: Iterator[str]) -> _Declared:
    """The first version of RSES gave only the numbers of rows and columns."""
    at, sizes = next(_statements(lines))
    rows, columns = map(int, sizes.split())
    return _Declared([""] * columns, set(), _rses_records(file, lines, at + 1), rows=rows)


def _rses_records(file: str, lines: Iterator[str], first_line: int) -> Iterator[Record]:
    spaced = (
        "" if line.startswith("%") else re.sub(r'("[^"]*")|,', lambda found: found[1] or " ", line) for line in lines
    )
    for at, fields in split_records(file, spaced, " ", first_line):
        yield Record(at, ["?" if field.upper() in ("MISSING", "NULL") else field for field in fields])
