"""Give text columns their real types, and mark their gaps.

Columns are sorted out in batches, laid end to end, so that a wide table costs a few calls a batch and not a column.
Only a column that is neither plain numbers nor plain words is looked at alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError, listed
from reducta.reading.findings import worded
from reducta.reading.limits import LONGEST_CELL
from reducta.reading.mixtures import Settled, settle
from reducta.reading.rules import GAP_MARKS as GAP_MARKS
from reducta.reading.rules import Finding, Rules
from reducta.reading.source import Source, with_replaced
from reducta.reading.spellings import alike_spellings, folded
from reducta.runtime.threads import parallel_map

BLANKS = " \t\r\n\0\xa0\u200b\u3000\ufeff"
_BATCH_CELLS = 1 << 18
_COULD_BE_MORE = r"^[^\p{L}]*\d|^'|^(?i:true|false)$|\d{4}"  # than a word: a number, a date, a guarded formula
_PROVEN_COMMA = r"^[-+]?(\d*,(\d\d?|\d{4,})|(0|\d{4,}|[\d.]+\.\d{3}),\d+)$"
_SAMPLE = 1000


def typed(source: Source) -> Source:
    """The source with its text and unusual columns typed by its rules, and told of what was done."""
    frame, rules = source.frame, source.rules
    dtypes = frame.dtypes
    if not all(dtype.is_integer() or dtype in (pl.Float64, pl.Float32, pl.Boolean) for dtype in set(dtypes)):
        frame, rules = _usual_types(frame, dtypes, rules)
        frame, rules, findings = _typed_text(frame, rules)
        notices, doubts = worded(findings, source.place, bool(rules.file))
        source = replace(source, notices=source.notices + notices, doubts={**source.doubts, **doubts})
    return replace(source, cells=_without_numeric_gaps(frame, rules), rules=rules)


def _usual_types(frame: pl.DataFrame, dtypes: list[pl.DataType], rules: Rules) -> tuple[pl.DataFrame, Rules]:
    usual = {"Categorical": pl.String, "Enum": pl.String, "Binary": pl.String, "Null": pl.Int64}
    usual |= {"Decimal": pl.Float64, "Float16": pl.Float32}
    unusual = [frame.to_series(at) for at, dtype in enumerate(dtypes) if type(dtype).__name__ in usual]
    cast = {}
    for cells in unusual:
        try:
            cast[cells.name] = cells.cast(usual[type(cells.dtype).__name__])
        except pl.exceptions.PolarsError:  # bytes that are not text can still be compared
            cast[cells.name] = cells.bin.encode("hex")
    declared = {cells.name for cells in unusual if cast[cells.name].dtype == pl.String}
    return with_replaced(frame, cast), replace(rules, declared=rules.declared | declared)


def _without_numeric_gaps(frame: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """A gap that the user spells as a number, such as -999, is also -999.0."""
    if not rules.options.gaps:
        return frame
    marks = pl.Series(rules.gaps).cast(pl.Float64, strict=False).drop_nulls().to_list()
    number = pl.selectors.numeric()
    return (
        frame.with_columns(pl.when(~number.cast(pl.Float64).is_in(marks)).then(number).name.keep()) if marks else frame
    )


def batches(columns: Sequence[pl.Series]) -> list[Sequence[pl.Series]]:
    step = max(1, _BATCH_CELLS // max(1, len(columns[0]))) if columns else 1
    return [columns[start : start + step] for start in range(0, len(columns), step)]


def _typed_text(frame: pl.DataFrame, rules: Rules) -> tuple[pl.DataFrame, Rules, list[Finding]]:
    text = [cells for cells in frame if cells.dtype == pl.String]
    if not text or frame.is_empty():
        return frame, rules, []
    rules = replace(rules, dates=rules.options.dates or rules.dates, decimal=_decimal_mark(frame, rules))
    sorted_out = parallel_map(lambda batch: _Batch(batch, rules).sort_out(), batches(text))
    changed = {name: column for columns, _ in sorted_out for name, column in columns.items()}

    # What one column proves about the file's habits settles others.
    orders = {column.dates for column in changed.values() if column.dates}
    if len(orders) == 1 and not rules.dates:
        rules = replace(rules, dates=orders.pop())
        changed |= {
            name: settle(column.cells.alias(name), rules) for name, column in changed.items() if column.undecided
        }
    findings = [finding for column in changed.values() for finding in column.findings]
    noted = [finding for _, found in sorted_out for finding in found]
    cells = {name: column.cells for name, column in changed.items()}
    na_is_gap = rules.na_is_gap or any(finding.kind == "gap" and "'NA'" in finding.detail for finding in findings)
    for finding in noted:
        if na_is_gap and finding[2:4] == ("kept", "NA"):
            column = cells.get(finding.column, frame.get_column(finding.column))
            cells[finding.column] = column.replace("NA", None)
            finding = finding._replace(kind="gap", detail="'NA'")
        findings.append(finding)
    undecided = {name: column.undecided for name, column in changed.items() if column.undecided}
    return with_replaced(frame, cells), replace(rules, na_is_gap=na_is_gap, undecided=undecided), findings


def _decimal_mark(frame: pl.DataFrame, rules: Rules) -> str | None:
    """The table's mark, for cells such as 1,234 that fit both."""
    if rules.options.decimal:
        return rules.options.decimal
    if has_decimal_commas(frame):
        return ","
    return rules.decimal or ("." if pl.Float64 in frame.dtypes else None)


def has_decimal_commas(frame: pl.DataFrame) -> bool:
    text = [cells for cells in frame[:_SAMPLE, :_SAMPLE] if cells.dtype == pl.String]
    return bool(text) and pl.concat(text).str.contains(_PROVEN_COMMA).any()


class _Batch:
    _numbers: pl.Series
    """Each cell as a number, if it is a plain one."""
    _words: pl.Series
    """The distinct cells that are not."""

    def __init__(self, columns: Sequence[pl.Series], rules: Rules) -> None:
        self._names, self._rows, self._rules = [cells.name for cells in columns], len(columns[0]), rules
        self._cells = pl.concat(columns, rechunk=len(columns) > 1)
        self._is_changed = False
        self._split()
        if (self._words.str.len_chars() > LONGEST_CELL).any():
            name = self._names[self._having(self._cells.str.len_chars() > LONGEST_CELL).argmax()]
            raise ReductaError(f"Column {name!r} has a cell of over {LONGEST_CELL:,} characters, the limit.")
        if not self._words.equals(self._words.str.strip_chars(BLANKS)):
            self._change(self._cells.str.strip_chars(BLANKS))
            self._split()
        if self._words.is_in(rules.gaps).any() or rules.options.gaps:
            self._change(self._cells.set(self._among(rules.gaps), None))
            self._numbers = self._numbers.set(self._cells.is_null(), None)
            self._words = self._words.filter(~self._words.is_in(rules.gaps))

    def _split(self) -> None:
        self._numbers = self._read_numbers()
        odd = self._cells.filter(self._numbers.is_null()) if self._numbers.count() else self._cells
        self._words = odd.unique().drop_nulls()

    def _read_numbers(self) -> pl.Series:
        cells = self._cells
        if self._rules.decimal == ",":  # a point may then mark thousands, which takes a closer look
            cells = cells.set(cells.str.contains(".", literal=True).fill_null(False), None)
            cells = cells.str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False).fill_nan(None)

    def _change(self, cells: pl.Series) -> None:
        self._cells, self._is_changed = cells, True

    def _among(self, values: list[str] | pl.Series) -> pl.Series:
        return self._cells.is_in(values if isinstance(values, list) else values.implode()).fill_null(False)

    def _by_column(self, marked: pl.Series) -> NDArray[np.bool_]:
        return marked.fill_null(False).to_numpy().reshape(-1, self._rows)

    def _having(self, marked: pl.Series) -> NDArray[np.bool_]:
        """Which columns have a marked cell."""
        return np.atleast_1d(marked.any() if len(self._names) == 1 else self._by_column(marked).any(axis=1))

    def _holding(self, words: pl.Series) -> NDArray[np.bool_]:
        """Which columns hold one of these words of the batch."""
        if len(self._names) == 1 or words.is_empty():
            return np.full(len(self._names), len(words) > 0)
        return self._having(self._among(words))

    def _column(self, cells: pl.Series, at: int) -> pl.Series:
        return cells.slice(at * self._rows, self._rows)

    def sort_out(self) -> tuple[dict[str, Settled], list[Finding]]:
        """The columns that change, and what to tell about those that stay text."""
        rules, words = self._rules, self._words
        is_mark = words.is_in(rules.number_gaps)
        is_odd = (
            words.str.contains(_COULD_BE_MORE) | words.is_in(rules.text_gaps) | (words != words.str.normalize("NFC"))
        )
        has_numbers = self._having(self._numbers.is_not_null())
        must_be_text = np.array([name in rules.declared or name in rules.text for name in self._names])
        is_numeric = ~self._holding(words.filter(~is_mark)) & (has_numbers | ~self._holding(words)) & ~must_be_text
        is_numeric &= ~self._having(self._numbers.abs() >= 2.0**63)
        is_plain = ~has_numbers & ~self._holding(words.filter(is_odd)) & ~is_numeric
        is_plain &= np.array([name not in rules.numbers for name in self._names])

        changed = dict(self._numeric_columns(is_numeric, words.filter(is_mark))) if is_numeric.any() else {}
        for at in np.flatnonzero(~is_numeric).tolist():
            if not is_plain[at]:
                changed[self._names[at]] = settle(self._column(self._cells, at).alias(self._names[at]), rules)
            elif self._is_changed:
                changed[self._names[at]] = Settled(self._column(self._cells, at))
        return changed, self._review_text(changed, is_plain)

    def _numeric_columns(self, wanted: NDArray[np.bool_], marks: pl.Series) -> Iterator[tuple[str, Settled]]:
        whole = self._cells.cast(pl.Int64, strict=False)
        has_fractions = self._having(whole.is_null() & self._numbers.is_not_null())
        has_marks = self._holding(marks)
        first_marks = self._by_column(self._among(marks)).argmax(axis=1) if len(marks) else None
        detail = listed(marks.sort())
        for at in np.flatnonzero(wanted).tolist():
            name, found = self._names[at], []
            if first_marks is not None and has_marks[at]:
                found.append(Finding(name, int(first_marks[at]), "gap", "", detail))
            yield name, Settled(self._column(self._numbers if has_fractions[at] else whole, at), tuple(found))

    def _review_text(self, changed: dict[str, Settled], is_plain: NDArray[np.bool_]) -> list[Finding]:
        """Fold or compare the spellings in the columns that stay text, and point out categories that look like gaps."""
        options = self._rules.options
        names, cells, words = self._names, self._cells, self._words
        if not is_plain.all():
            text = {
                name: changed[name].cells if name in changed else self._column(cells, at)
                for at, name in enumerate(names)
                if name not in changed or changed[name].cells.dtype == pl.String
            }
            if not text:
                return []
            names, cells = list(text), pl.concat(text.values())
            words = cells.unique().drop_nulls()
        findings = []
        for word in ("NA", "None"):
            if word not in options.not_gaps and word in words:
                marked = self._by_column(cells == word)
                holders = np.flatnonzero(marked.any(axis=1)).tolist()
                findings += [Finding(names[at], int(marked[at].argmax()), "kept", word) for at in holders]
        if options.case == "fold":
            merged = cells.replace(words, folded(words).set(words == "NA", "NA"))
            for at, name in enumerate(names):
                changed[name] = changed.get(name, Settled(cells))._replace(cells=self._column(merged, at))
        elif options.case is None:
            findings += alike_spellings(names, cells, words)
        return [finding for finding in findings if finding.column not in self._rules.declared]
