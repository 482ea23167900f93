"""The arrays behind a partition, and the kernels that split its granules.

A *cell* is the rows of one granule that share a decision. A granule with one cell or, with no decision, one row lies in
the *positive* region. It costs nothing under any measure, so it is dropped.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import inline, kernel

Indices = NDArray[np.uint32]

TILE = 2048
ALL_ROWS: Indices = np.empty(0, np.uint32)
ONE_CELL = 1 << 32  # a sub-granule's rows and cells are counted in the two halves of one integer


class Layout(NamedTuple):
    rows: Indices
    """The rows still listed, or `ALL_ROWS`."""
    cell: Indices
    """Each listed row's cell. Unless grouped, a positive row may still be listed, with the cell `len(counts)`."""
    counts: Indices
    """The rows in each cell."""
    starts: Indices
    """Granule b has the cells `starts[b]` to `starts[b + 1]`, in the order of their decisions."""
    grouped: bool
    """Whether the rows are sorted by cell."""


def grouped(layout: Layout) -> Layout:
    """The same granules with the rows sorted by cell, and no positive row listed."""
    if layout.grouped:
        return layout
    live = int(layout.counts.sum())
    rows, cell = np.empty(live + 1, np.uint32), np.empty(live + 1, np.uint32)
    _sort_by_cell(layout.rows, layout.cell, layout.counts, rows, cell)
    return Layout(rows[:live], cell[:live], layout.counts, layout.starts, True)


def split_by_histogram(layout: Layout, keys: Indices, width: int, decided: bool) -> Layout:
    """Split where `keys` is cell * width + code, leaving the rows in their order. Overwrites `keys`."""
    counts, starts, live = _renumber_cells(keys, width, layout.starts, decided)
    if 2 * live > len(keys):  # reading a few positive rows costs less than reading all rows through a list
        return Layout(layout.rows, keys, counts, starts, False)
    rows, cell = np.empty(live + 1, np.uint32), np.empty(live + 1, np.uint32)
    _drop_positive(layout.rows, keys, len(counts), rows, cell)
    return Layout(rows[:live], cell[:live], counts, starts, False)


def split_each_granule(layout: Layout, codes: Indices, width: int, decided: bool) -> Layout:
    """Split a grouped layout by each listed row's code. The cost does not depend on how many codes there are."""
    rows, cell, counts = (np.empty(len(codes), np.uint32) for _ in range(3))
    starts = np.empty(len(codes) // 2 + 1, np.uint32)
    live, cells, granules = split_granules(
        layout.rows,
        codes,
        width,
        *run_starts(layout.counts, layout.starts, len(codes)),
        decided,
        rows,
        cell,
        counts,
        starts,
    )
    return Layout(rows[:live], cell[:live], counts[:cells], starts[: granules + 1], True)


@inline
def fold_tile(keys: Indices, column: NDArray[Any], size: int, rows: Indices, first: int) -> None:
    """Append a column's code to each key, as one more digit. `keys` belong to the listed rows from `first` on."""
    radix = np.uint32(size)
    if len(rows):
        listed = rows[first : first + len(keys)]
        for at in range(len(keys)):
            keys[at] = keys[at] * radix + column[listed[at]]
    else:
        codes = column[first : first + len(keys)]
        for at in range(len(keys)):
            keys[at] = keys[at] * radix + codes[at]


@kernel
def fold(
    keys: Indices,
    start: int,
    stop: int,
    codes: NDArray[Any],
    slots: NDArray[np.int64],
    sizes: NDArray[np.int64],
    rows: Indices,
) -> None:
    # Rows in their own order are folded a tile at a time; listed rows a column at a time, to keep it in the cache.
    step = max(stop - start, 1) if len(rows) else TILE
    for first in range(start, stop, step):
        for at in range(len(slots)):
            fold_tile(keys[first : min(first + step, stop)], codes[slots[at]], sizes[at], rows, first)


@inline
def _is_positive(size: int, cells: int, decided: bool) -> bool:
    return (cells if decided else size) < 2


@kernel
def _renumber_cells(keys: Indices, width: int, starts: Indices, decided: bool) -> tuple[Indices, Indices, int]:
    table = np.zeros((starts[-1] + 1) * width, np.uint32)
    for key in keys:
        table[key] += 1
    room = min(len(table), len(keys))
    counts, new_starts = np.empty(room, np.uint32), np.zeros(room + 1, np.uint32)
    cells = granules = live = 0
    positive = np.uint32(0xFFFFFFFF)
    for granule in range(len(starts) - 1):
        first, last = np.int64(starts[granule]) * width, np.int64(starts[granule + 1]) * width
        for code in range(width):
            size = filled = 0
            for key in range(first + code, last, width):
                size += table[key]
                filled += table[key] > 0
            dropped = _is_positive(size, filled, decided)
            for key in range(first + code, last, width):
                if dropped or table[key] == 0:
                    table[key] = positive
                else:
                    counts[cells], table[key] = table[key], cells
                    cells += 1
            if not dropped:
                live += size
                granules += 1
                new_starts[granules] = cells
    for key in range(len(table)):
        table[key] = cells if key >= starts[-1] * width or table[key] == positive else table[key]
    for at in range(len(keys)):
        keys[at] = table[keys[at]]
    return counts[:cells], new_starts[: granules + 1], live


@kernel
def _drop_positive(rows: Indices, cell: Indices, cells: int, new_rows: Indices, new_cell: Indices) -> None:
    live = np.uintp(0)
    for at in range(len(cell)):
        new_rows[live], new_cell[live] = rows[at] if len(rows) else at, cell[at]
        live += np.uintp(cell[at] < cells)


@kernel
def _sort_by_cell(rows: Indices, cell: Indices, counts: Indices, new_rows: Indices, new_cell: Indices) -> None:
    """A counting sort. Positive rows all land in one spare place at the end."""
    places = np.empty(len(counts) + 1, np.uint32)
    live = 0
    for index in range(len(counts)):
        places[index] = live
        new_cell[live : live + counts[index]] = index
        live += counts[index]
    places[-1] = live
    for at in range(len(cell)):
        new_rows[places[cell[at]]] = rows[at] if len(rows) else at
        places[cell[at]] += cell[at] < len(counts)


@kernel
def run_starts(counts: Indices, starts: Indices, live: int) -> tuple[Indices, Indices, Indices]:
    """For a grouped layout: where each row's granule begins, where its cell begins, and tiles of whole granules.

    Places count from 1, so that 0 can mean 'never seen'.
    """
    granule_start, cell_start = np.empty(live, np.uint32), np.empty(live, np.uint32)
    tiles = np.zeros(live // TILE + 2, np.uint32)
    place = tile = 0
    for granule in range(len(starts) - 1):
        first = place
        for cell in range(starts[granule], starts[granule + 1]):
            for at in range(place, place + counts[cell]):
                granule_start[at], cell_start[at] = first + 1, place + 1
            place += counts[cell]
        if place - tiles[tile] >= TILE or place == live:
            tile += 1
            tiles[tile] = place
    return granule_start, cell_start, tiles[: tile + 1]


@inline
def link_scratch(tiles: Indices) -> tuple[NDArray[np.int64], Indices, Indices, Indices]:
    longest = 0
    for tile in range(len(tiles) - 1):
        longest = max(longest, np.int64(tiles[tile + 1]) - tiles[tile])
    return (
        np.empty(longest, np.int64),
        np.empty(longest, np.uint32),
        np.empty(longest, np.uint32),
        np.empty(longest, np.uint32),
    )


@inline
def link(
    codes: Indices,
    granule_start: Indices,
    cell_start: Indices,
    seen: Indices,
    sizes: NDArray[np.int64],
    owns: Indices,
    granule_head: Indices,
    cell_head: Indices,
) -> None:
    """Count one tile's sub-granules and sub-cells, each at the place of its first row, its *head*.

    `seen` holds the latest heads of each code. One that lies before the current granule or cell is stale, so nothing
    is cleared between granules and the loop has no branch to mispredict, however small the granules are.
    """
    offset = granule_start[0]
    for at in range(len(codes)):
        place, slot = np.uint32(offset + at), np.uintp(2) * codes[at]
        in_granule, in_cell = seen[slot], seen[slot + np.uintp(1)]
        in_granule = in_granule if in_granule >= granule_start[at] else place
        in_cell = in_cell if in_cell >= cell_start[at] else place
        seen[slot], seen[slot + np.uintp(1)] = in_granule, in_cell
        granule, cell = np.uint32(in_granule - offset), np.uint32(in_cell - offset)
        sizes[at], owns[at], granule_head[at], cell_head[at] = 0, 0, granule, cell
        sizes[granule] += 1 + ONE_CELL * (in_cell == place)
        owns[cell] += 1


@kernel
def split_granules(
    rows: Indices,
    codes: Indices,
    width: int,
    granule_start: Indices,
    cell_start: Indices,
    tiles: Indices,
    decided: bool,
    new_rows: Indices,
    new_cell: Indices,
    counts: Indices,
    starts: Indices,
) -> tuple[int, int, int]:
    seen = np.zeros(2 * width, np.uint32)
    sizes, owns, granule_head, cell_head = link_scratch(tiles)
    next_row, next_cell = np.empty(len(owns), np.uint32), np.empty(len(owns), np.uint32)
    live = cells = granules = 0
    for tile in range(len(tiles) - 1):
        first, last = np.int64(tiles[tile]), np.int64(tiles[tile + 1])
        link(
            codes[first:last],
            granule_start[first:last],
            cell_start[first:last],
            seen,
            sizes,
            owns,
            granule_head,
            cell_head,
        )
        for at in range(last - first):
            head = granule_head[at]
            size, filled = sizes[head] % ONE_CELL, sizes[head] // ONE_CELL
            if _is_positive(size, filled, decided):
                continue
            if head == at:
                next_row[head], next_cell[head], starts[granules] = live, cells, cells
                live, cells, granules = live + size, cells + filled, granules + 1
            if cell_head[at] == at:
                counts[next_cell[head]] = owns[at]
                next_cell[head] += 1
            # Rows arrive in the order of their decisions, so a row belongs to its sub-granule's newest cell.
            new_rows[next_row[head]], new_cell[next_row[head]] = rows[first + at], next_cell[head] - 1
            next_row[head] += 1
    starts[granules] = cells
    return live, cells, granules
