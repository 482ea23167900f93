"""Excel and OpenDocument workbooks."""

import re
import zipfile
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from reducta.errors import ReductaError, unknown_name
from reducta.io.conventions import Conventions
from reducta.io.findings import told
from reducta.io.layout import find_layout
from reducta.io.limits import LARGEST_WORKBOOK, check_memory
from reducta.io.locations import optional_module
from reducta.io.options import ReadOptions
from reducta.io.records import Record
from reducta.io.rows import parse_records, source_of
from reducta.io.source import Source
from reducta.io.stored import open_content
from reducta.notices import Notice
from reducta.phrasing import listed

_HEAD_ROWS = 200
_BYTES_PER_CELL = 32  # the library holds every cell of the used range, empty or not
_USED_RANGE = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_workbook(file: str, content: Path | bytes, options: ReadOptions) -> Source:
    calamine = optional_module("python_calamine", "excel", "Reading a workbook")
    try:
        with open_content(content) as stream:
            if zipfile.is_zipfile(stream):
                _check_archive(file, zipfile.ZipFile(stream))
            stream.seek(0)
            workbook = calamine.load_workbook(stream)
        name, notices = _chosen_sheet(workbook, options.sheet)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ReductaError(f"Cannot read {file} as a workbook: {error}.") from error
    rows = _unmerged(sheet)
    records = [Record(at, list(map(_as_text, row))) for at, row in enumerate(rows, 1)]
    head = list(islice((record for record in records[options.skip or 0 :] if any(record.fields)), _HEAD_ROWS))
    layout = find_layout(f"Sheet {name!r} of {file}", head, options, "row")
    has_fractions = any(type(cell) is float and not cell.is_integer() for row in rows for cell in row)
    conventions = Conventions(options, file, "workbook", has_native_numbers=has_fractions).with_roles(layout.roles)
    source = source_of(
        partial(parse_records, records, layout, conventions, unit="row"), layout, conventions, "sheet row"
    )
    return replace(source, notices=notices + source.notices)


def _check_archive(file: str, archive: zipfile.ZipFile) -> None:
    if not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist()):
        raise ReductaError(f"{file} is a ZIP archive but not a workbook. Unpack it and name the table in it.")
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > LARGEST_WORKBOOK:
        raise ReductaError(f"{file} unpacks to over {LARGEST_WORKBOOK / 1e9:g} GB, the limit. Save the sheet as CSV.")
    check_memory(file, 3 * unpacked)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (found := _USED_RANGE.search(archive.open(name).read(4096))):
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(found[1])))
            check_memory(file, columns * int(found[2]) * _BYTES_PER_CELL)


def _chosen_sheet(workbook: Any, wanted: str | int | None) -> tuple[str, tuple[Notice, ...]]:
    names: list[str] = workbook.sheet_names
    if wanted is None:
        visible = [sheet.name for sheet in workbook.sheets_metadata if str(sheet.visible).endswith(".Visible")]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in visible * (len(visible) > 1))
        name = next((sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1), (visible or names)[0])
        notice = told("sheet", f"Read the sheet {name!r} of {listed(names)}. --sheet picks another.", name)
        return name, (notice,) if len(names) > 1 else ()
    if wanted in names:
        return str(wanted), ()
    if str(wanted).isdecimal() and int(wanted) < len(names):
        return names[int(wanted)], ()
    raise unknown_name("sheet", wanted, names)


def _unmerged(sheet: Any) -> list[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():  # a cell merged downwards is in all its rows
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_text(cell: Any) -> str:
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))  # an error cell's value is what the sheet shows, such as #DIV/0!
