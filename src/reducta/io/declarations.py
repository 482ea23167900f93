"""Text formats that declare their columns above the rows: ARFF, KEEL and RSES."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from reducta.errors import ReductaError
from reducta.io.conventions import Conventions
from reducta.io.layout import Layout
from reducta.io.limits import check_shape
from reducta.io.options import ReadOptions
from reducta.io.records import Record, split_records, text_lines
from reducta.io.roles import Roles
from reducta.io.rows import Parsed, parse_records, source_of
from reducta.io.source import Source, unique_names
from reducta.io.stored import open_content

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_RSES_ATTRIBUTE = re.compile(rf"({_QUOTED}|\S+)\s+(numeric|symbolic|string)\b.*", re.IGNORECASE)
_SMALL_CODE = re.compile(r"0|-?[1-9]\d{0,8}")
_MOST_SMALL_CODES = 10
# As in Weka, commas and blanks both end a value, and % starts a comment anywhere but in quotes.
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+""")
_NOT_PLAIN = re.compile(r"""['"%{}]""")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}


class _Declared(NamedTuple):
    names: list[str]
    records: Iterator[Record]
    roles: Roles = Roles()
    rows: int | None = None


Declare = Callable[[str, Iterator[str]], _Declared]


def declaring_format(file: str, head: list[str]) -> Declare | None:
    """The reader for these first lines; None if they are plain delimited text."""
    lines = [line for line in map(str.strip, head) if line and line[0] not in "%!"]
    first, second = [*lines, "", ""][:2]
    statements = [line for line in lines if line[0] != "#"][:2]
    is_rseslib = [re.match(r"\S+\s+(conditional|decision)\s*,\s*(numeric|nominal)", line) for line in statements]
    lers_names = re.fullmatch(r"\[([^\[\],;]+)\]", first)
    for name, is_it in (
        ("Rseslib's own", first.startswith("\\beginheader") or any(is_rseslib)),
        (
            "the LERS",
            re.match(r"<[\sadx]+(>|$)", first)
            or (lers_names and len(lers_names[1].split()) == len(second.split()) > 1 and "," not in second),
        ),
        ("jMAF's ISF", any(line.upper() == "**ATTRIBUTES" for line in lines[:20])),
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
    layout = Layout(names, 1, notices=tuple(notices), roles=declared.roles)
    conventions = Conventions(options, file, "text", decimal=".").with_roles(declared.roles)
    source = source_of(partial(_parse, content, declare, layout, conventions), layout, conventions)
    if declared.rows not in (None, len(source)) and not options.ragged:
        raise ReductaError(
            f"{file} declares {declared.rows:,} rows but holds {len(source):,}. Correct it, or give --ragged skip."
        )
    return source


def _parse(content: Path | bytes, declare: Declare, layout: Layout, conventions: Conventions, as_text: bool) -> Parsed:
    records = declare(conventions.file, text_lines(conventions.file, open_content(content))).records
    return parse_records(records, layout, conventions, as_text)


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    return ((at, text) for at, line in enumerate(lines, 1) if (text := line.strip()) and not text.startswith("%"))


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _tokens(line: str) -> list[str]:
    if not _NOT_PLAIN.search(line):
        return line.replace(",", " ").split()
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _arff(file: str, lines: Iterator[str]) -> _Declared:
    """KEEL is ARFF with ranges after the types, lists of inputs and outputs, and plain comma-separated rows."""
    names, kinds, lists, is_keel = list[str](), list[list[str]](), dict[str, list[str]](), False
    for at, statement in _statements(lines):
        keyword, *rest = statement.split(maxsplit=1)
        keyword = keyword.lower().partition("%")[0]
        if found := _ATTRIBUTE.fullmatch(statement):
            names.append(_unquoted(found[1]))
            kinds.append(_tokens(found[2]) or [""])
            is_keel |= kinds[-1][0] != "{" and kinds[-1][-1].endswith("]")
            if kinds[-1][0].lower() == "relational":
                raise ReductaError(f"Line {at} of {file} declares a relational attribute, which Reducta does not read.")
        elif keyword.startswith(("@input", "@output")):
            is_keel, lists[keyword.rstrip("s")] = True, [_unquoted(name.strip()) for name in "".join(rest).split(",")]
        elif keyword == "@data":
            values = [list(map(_unquoted, kind[1:-1])) if kind[0] == "{" else None for kind in kinds]
            roles = _arff_roles(names, [kind[0].lower() for kind in kinds], values, lists, is_keel)
            if is_keel:
                rows = (line.replace("<null>", "?") for line in lines)
                return _Declared(names, split_records(file, rows, ",", at + 1), roles)
            missing = ["" if "?" in roles.symbols.get(name, ()) else "?" for name in names]
            return _Declared(names, _arff_records(file, lines, at + 1, values, missing), roles)
        elif keyword != "@relation":
            raise ReductaError(f"Line {at} of {file} should declare an attribute or say @data: {statement[:60]!r}.")
    raise ReductaError(f"{file} has no @data line.")


def _arff_roles(
    names: list[str], kinds: list[str], values: list[list[str] | None], lists: dict[str, list[str]], is_keel: bool
) -> Roles:
    nominal, symbols = set(), {}
    for name, kind, own in zip(names, kinds, values, strict=True):
        if own is not None or kind == "string":
            nominal.add(name)
            # A few plain whole numbers lose nothing as numbers, and classes 0 and 1 are then predicted as such.
            if own is None or len(own) > _MOST_SMALL_CODES or not all(map(_SMALL_CODE.fullmatch, own)):
                symbols[name] = ("*", "?") if not is_keel and (own is None or "?" in own) else ("*",)
    numeric = frozenset(
        name for name, kind in zip(names, kinds, strict=True) if kind.startswith(("num", "real", "int"))
    )
    outputs = tuple(name for name in names if name in lists.get("@output", ()))
    inputs = set(lists.get("@input", names))
    if not inputs <= set(names):  # such lists often lag behind the names, and then say nothing
        inputs = set(names)
    unused = {name: "not an input" for name in names if name not in inputs} | dict.fromkeys(outputs, "an output")
    return Roles(frozenset(nominal), numeric, outputs, unused, symbols)


def _arff_records(
    file: str, lines: Iterator[str], first_line: int, values: list[list[str] | None], missing: list[str]
) -> Iterator[Record]:
    width, zeros = len(values), [own[0] if own else "0" for own in values]  # what a sparse row leaves out
    allowed = [(position, {*own, missing[position]}) for position, own in enumerate(values) if own is not None]

    def cell(position: int, token: str) -> str:
        return missing[position] if token in ("?", "") else _unquoted(token)

    for at, line in enumerate(lines, first_line):
        if not (tokens := _tokens(line)):
            continue
        if tokens[-1] == "}" and "{" in tokens[1:]:
            raise ReductaError(f"Line {at} of {file} has a row weight, which Reducta does not read. Make it a column.")
        if tokens[0] == "{":
            cells, pairs = zeros.copy(), tokens[1:-1]
            if (
                tokens[-1] != "}"
                or len(pairs) % 2
                or not all(one.isdecimal() and int(one) < width for one in pairs[::2])
            ):
                raise ReductaError(f"Line {at} of {file} is not a sparse row of {width:,} values. Correct it.")
            for position, token in zip(map(int, pairs[::2]), pairs[1::2], strict=True):
                cells[position] = cell(position, token)
        else:
            if len(tokens) != width:  # some programs leave a missing value empty
                tokens = [token.strip() for token in line.split(",")]
            if len(tokens) != width:
                raise ReductaError(f"Line {at} of {file} is not a row of {width:,} values. Correct it.")
            is_plain = "?" not in line and all(tokens) and not _NOT_PLAIN.search(line)
            cells = tokens if is_plain else list(map(cell, range(width), tokens))
        for position, known in allowed:
            if cells[position] not in known:
                raise ReductaError(
                    f"Line {at} of {file} has {cells[position][:60]!r}, which its attribute does not declare."
                )
        yield Record(at, cells)


def _rses(file: str, lines: Iterator[str]) -> _Declared:
    names, nominal = list[str](), set[str]()
    for at, statement in _statements(lines):
        if found := re.fullmatch(r"OBJECTS\s+(\d+)", statement, re.IGNORECASE):
            roles = Roles(frozenset(nominal), frozenset(names) - nominal, symbols=dict.fromkeys(nominal, ()))
            return _Declared(names, _rses_records(file, lines, at + 1), roles, int(found[1]))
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
    return _Declared([""] * columns, _rses_records(file, lines, at + 1), rows=rows)


def _rses_records(file: str, lines: Iterator[str], first_line: int) -> Iterator[Record]:
    spaced = (
        "" if line.startswith("%") else re.sub(r'("[^"]*")|,', lambda found: found[1] or " ", line) for line in lines
    )
    for at, fields in split_records(file, spaced, " ", first_line):
        yield Record(at, ["?" if field.upper() in ("MISSING", "NULL") else field for field in fields])
