"""Sort out text columns in batches, laid end to end, so that a wide table costs a few calls a batch and not a column.

Only a column that is neither plain numbers nor plain words is looked at alone.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.io.conventions import BLANKS, Conventions, Finding, Style
from reducta.io.limits import LONGEST_CELL
from reducta.io.mixtures import Settled, settle
from reducta.io.spellings import alike_spellings, folded_cells, has_leading_zeros, is_padded, twin_spellings
from reducta.io.words import few_words
from reducta.runtime.threads import parallel_map

_BATCH_CELLS = 1 << 18
_COULD_BE_MORE = r"^[^\p{L}]*\d|^'|^(?i:true|false)$|\d{4}"  # than a word: a number, a date, a guarded formula
_SAMPLE = 1000
_FEW_VALUES = 32


def batches(columns: Sequence[pl.Series]) -> list[Sequence[pl.Series]]:
    step = max(1, _BATCH_CELLS // max(1, len(columns[0]))) if columns else 1
    return [columns[start : start + step] for start in range(0, len(columns), step)]


def unsettled(columns: Sequence[pl.Series], conventions: Conventions) -> list[pl.Series]:
    """Without the tall columns whose few distinct cells show them to be plain words, with nothing to change or tell."""
    found = zip(columns, parallel_map(few_words, columns), strict=True)
    vocabularies = {cells.name: words for cells, words in found if words}
    longest = max(map(len, vocabularies.values()), default=0)
    padded = [pl.Series(name, [*words, *[None] * (longest - len(words))]) for name, words in vocabularies.items()]
    settled = {name for batch in batches(padded) for name in Batch(batch, conventions).plain_as_written(batch)}
    return [cells for cells in columns if cells.name not in settled]


def spellings_across_parts(frame: pl.DataFrame, conventions: Conventions) -> list[Finding]:
    """For a frame whose parts were typed apart, each of which may have its own spelling of a value."""
    text = [cells for cells in frame if cells.dtype == pl.String and cells.name not in conventions.declared]
    findings = []
    for batch in batches(text) if conventions.options.case is None and len(frame) else ():
        cells = pl.concat(batch)
        findings += alike_spellings([column.name for column in batch], cells, cells.unique().drop_nulls())
    return findings


class Batch:
    _numbers: pl.Series
    """Each cell as a number, if it is a plain one."""
    _words: pl.Series
    """The distinct cells that are not."""

    def __init__(self, columns: Sequence[pl.Series], conventions: Conventions) -> None:
        self._names, self._rows, self._conventions = [cells.name for cells in columns], len(columns[0]), conventions
        self._cells = pl.concat(columns, rechunk=len(columns) > 1)
        self._is_changed = False
        self._split()
        if (self._words.str.len_chars() > LONGEST_CELL).any():
            name = self._names[self._having(self._cells.str.len_chars() > LONGEST_CELL).argmax()]
            raise ReductaError(f"Column {name!r} has a cell of over {LONGEST_CELL:,} characters, the limit.")
        if not self._words.equals(self._words.str.strip_chars(BLANKS)):
            self._change(self._cells.str.strip_chars(BLANKS))
            self._split()
        if self._words.is_in(conventions.missing_anywhere).any() or conventions.options.gaps:
            self._change(self._cells.set(self._among(conventions.missing_anywhere), None))
            self._numbers = self._numbers.set(self._cells.is_null(), None)
            self._words = self._words.filter(~self._words.is_in(conventions.missing_anywhere))

    def _split(self) -> None:
        if len(self._cells) > _SAMPLE and not self._as_numbers(self._cells.head(_SAMPLE)).count():
            self._words = self._cells.unique().drop_nulls()  # probably all words, and far fewer than the cells
            if not self._as_numbers(self._words).count():
                self._numbers = pl.Series(dtype=pl.Float64).clear(len(self._cells))
                return
        self._numbers = self._as_numbers(self._cells)
        self._words = self._cells.filter(self._numbers.is_null()).unique().drop_nulls()

    def _as_numbers(self, cells: pl.Series) -> pl.Series:
        if self._conventions.decimal == ",":  # a point may then mark thousands, which takes a closer look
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

    @cached_property
    def _kinds(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which columns are plain numbers, and which are plain words."""
        conventions, words = self._conventions, self._words
        is_mark = words.is_in(conventions.missing_in_numbers)
        is_odd = (
            words.str.contains(_COULD_BE_MORE)
            | words.is_in(conventions.missing_in_text)
            | (words != words.str.normalize("NFC"))
        )
        has_numbers = self._having(self._numbers.is_not_null())
        must_be_text = np.array([name in conventions.declared or name in conventions.text for name in self._names])
        is_numeric = ~self._holding(words.filter(~is_mark)) & (has_numbers | ~self._holding(words)) & ~must_be_text
        is_numeric &= ~self._having(self._numbers.abs() >= 2.0**63)
        is_plain = ~has_numbers & ~self._holding(words.filter(is_odd)) & ~is_numeric
        is_plain &= np.array([name not in conventions.numbers for name in self._names])
        return is_numeric, is_plain

    def plain_as_written(self, columns: Sequence[pl.Series]) -> list[str]:
        """Which of the batch's columns are plain words that `sort_out` neither changes nor speaks of."""
        changed, findings = self.sort_out()
        noted = {finding.column for finding in findings}
        return [
            cells.name
            for cells in compress(columns, self._kinds[1])
            if cells.name not in noted and (cells.name not in changed or changed[cells.name].cells.equals(cells))
        ]

    def sort_out(self) -> tuple[dict[str, Settled], list[Finding]]:
        """The columns that change, and what to tell about those that stay text."""
        is_numeric, is_plain = self._kinds
        changed = dict(self._numeric_columns(is_numeric)) if is_numeric.any() else {}
        if self._is_changed:
            changed |= {
                self._names[at]: Settled(self._column(self._cells, at)) for at in np.flatnonzero(is_plain).tolist()
            }
        for group in self._with_same_values(np.flatnonzero(~is_numeric & ~is_plain).tolist()):
            changed |= self._settle_together(group)
        return changed, self._review_text(changed, is_plain)

    def _with_same_values(self, columns: list[int]) -> Iterable[list[int]]:
        """Group these columns. In a wide table, thousands may hold just "0/0", "0/1" and "1/1"."""
        if len(columns) < _FEW_VALUES or len(values := self._cells.unique().drop_nulls()) > _FEW_VALUES:
            return [[at] for at in columns]
        held = np.column_stack([self._having(self._cells == value) for value in values])
        groups, conventions = defaultdict(list), self._conventions
        for at in columns:
            name = self._names[at]
            groups[
                held[at].tobytes(), name in conventions.declared, name in conventions.text, name in conventions.numbers
            ].append(at)
        return groups.values()

    def _settle_together(self, group: list[int]) -> dict[str, Settled]:
        names = [self._names[at] for at in group]
        joint = settle(pl.concat(self._column(self._cells, at) for at in group).alias(names[0]), self._conventions)
        if len(group) > 1 and any(finding.kind not in ("missing", "mixed") for finding in joint.findings):
            return {name: self._settle_together([at])[name] for name, at in zip(names, group, strict=True)}
        settled = {
            name: joint._replace(cells=self._column(joint.cells, at), findings=()) for at, name in enumerate(names)
        }
        for finding in joint.findings:
            name, row = names[finding.row // self._rows], finding.row % self._rows
            settled[name] = settled[name]._replace(
                findings=(*settled[name].findings, finding._replace(column=name, row=row))
            )
        return settled

    def _numeric_columns(self, wanted: NDArray[np.bool_]) -> Iterator[tuple[str, Settled]]:
        marks = self._words.filter(self._words.is_in(self._conventions.missing_in_numbers))
        whole = self._cells.cast(pl.Int64, strict=False)
        has_fractions = self._having(whole.is_null() & self._numbers.is_not_null())
        # A mark may be a category elsewhere in the batch, as "none" is, so each column names only its own.
        holders = {mark: self._holding(marks.filter(marks == mark)) for mark in marks.sort()}
        first_marks = self._by_column(self._among(marks)).argmax(axis=1) if len(marks) else None
        has_padding, twins = self._padding(wanted)
        decimal = self._conventions.decimal or "."
        for at in np.flatnonzero(wanted).tolist():
            name, found = self._names[at], twins.get(at, [])
            if first_marks is not None and (own := tuple(mark for mark, held in holders.items() if held[at])):
                found.append(Finding(name, int(first_marks[at]), "missing", "", marks=own))
            cells = self._column(self._numbers if has_fractions[at] else whole, at)
            style = Style(decimal if has_fractions[at] else None, is_padded=bool(has_padding[at]))
            yield name, Settled(cells, tuple(found), style)

    def _padding(self, wanted: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], dict[int, list[Finding]]]:
        """Which columns have needless zeros, and by position those that spell a number with and without them."""
        cells = self._cells
        wanted = wanted & ~np.array([self._conventions.is_number(name) for name in self._names])
        padded = is_padded(cells, self._numbers)
        if not (has_padding := self._having(padded) & wanted).any():
            return has_padding, {}

        def varies(counts: pl.Series) -> NDArray[np.bool_]:
            counts = (
                counts.set(self._numbers.is_null(), None).fill_null(strategy="forward").fill_null(strategy="backward")
            )
            return np.ptp(counts.to_numpy().reshape(-1, self._rows), axis=1) > 0

        # A fixed width or a fixed number of decimals gives each number one spelling.
        lengths = cells.str.len_bytes()
        decimals = lengths - cells.str.find(self._conventions.decimal or ".", literal=True).fill_null(lengths)
        is_led = padded & has_leading_zeros(cells, self._numbers)
        suspects = np.flatnonzero(has_padding & varies(lengths) & (varies(decimals) | self._having(is_led))).tolist()
        if not suspects:
            return has_padding, {}
        written, numbers = (pl.concat(self._column(one, at) for at in suspects) for one in (cells, self._numbers))
        at_of = {self._names[at]: at for at in suspects}
        return has_padding, {at_of[one.column]: [one] for one in twin_spellings(list(at_of), written, written, numbers)}

    def _review_text(self, changed: dict[str, Settled], is_plain: NDArray[np.bool_]) -> list[Finding]:
        """Fold or compare the spellings in the columns that stay text, and point out categories that look missing."""
        options = self._conventions.options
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
            merged = folded_cells(cells)
            for at, name in enumerate(names):
                changed[name] = changed.get(name, Settled(cells))._replace(cells=self._column(merged, at))
        elif options.case is None:
            findings += alike_spellings(names, cells, words)
        return [finding for finding in findings if finding.column not in self._conventions.declared]
