"""Keep codes such as 2.1 and 2.10 apart, by reading their cells again once their role is known."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from reducta.io.batches import batches
from reducta.io.conventions import BLANKS
from reducta.io.findings import SPELLING_KINDS
from reducta.io.source import Source, with_replaced
from reducta.io.spellings import folded_cells, has_lost_spellings, tidied


def with_codes(source: Source, nominal: Iterable[str], labels: Iterable[str] = ()) -> Source:
    """The source with every spelling kept apart in the `nominal` columns, and 01 and 1.10 kept so in the `labels`.

    Numbers stay numbers where that loses nothing, and a clean file is not read again.
    """
    conventions = source.conventions
    if not isinstance(source.cells, pl.DataFrame) or not source.read_original:
        return source
    styles, present = conventions.styles, set(source.names)
    nominal = [name for name in nominal if name in present and (name in styles or conventions.format == "text")]
    conventions = replace(conventions, codes=conventions.codes.union(nominal))
    labels = [
        name for name in labels if name in present and conventions.is_padded(name) and name not in conventions.codes
    ]
    suspects = [name for name in nominal if name in styles]
    lost = {cells.name: cells for cells in spelt_out(source, suspects + labels)}
    typed = source.frame.to_dict() if lost else {}
    for batch in batches([lost[name] for name in suspects]):
        for cells, is_lost in zip(batch, has_lost_spellings(batch, [typed[one.name] for one in batch]), strict=True):
            if not is_lost:
                del lost[cells.name]
    lost |= {name: tidied(lost[name]) for name in labels}
    done = {*suspects, *labels}
    conventions = replace(conventions, styles={name: style for name, style in styles.items() if name not in done})
    source = source.without_findings(done, SPELLING_KINDS)
    return replace(source, cells=with_replaced(source.frame, lost), conventions=conventions)


def spelt_out(source: Source, names: list[str]) -> list[pl.Series]:
    """These columns as text, with the missing values that typing found."""
    if not names:
        return []
    typed, case = source.frame.to_dict(), source.conventions.options.case
    columns = []
    for batch in batches(source.original(names).cast(pl.String).get_columns()):
        cells = tidied(pl.concat(batch).str.strip_chars(BLANKS), keep_spelling=True)
        own = (typed[one.name] for one in batch)
        cells = cells.set(
            pl.concat((one.fill_nan(None) if one.dtype.is_float() else one).is_null() for one in own), None
        )
        cells = folded_cells(cells) if case == "fold" else cells
        columns += [cells.slice(at * len(source), len(source)).alias(one.name) for at, one in enumerate(batch)]
    return columns
