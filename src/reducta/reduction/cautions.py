"""What about a table could make its reduct mislead."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Column
from reducta.granules import Granules
from reducta.notices import Notice
from reducta.phrasing import listed
from reducta.relations import Relation
from reducta.table import Table

# A row that is similar to nine in ten is all but sure to be similar to half of a dozen rows drawn at random.
_PROBES = 12
_NEARLY_ALL = 0.9
_HARDLY_ANY = 0.05
_MOST_NAMED = 5


def relation_cautions(table: Table) -> list[Notice]:
    """Where a similarity is too loose or too tight to mean much. Cheap enough to come with every reduct."""
    if table.is_equivalence or table.options.numeric.graded or len(table) < 3:
        return []
    full = _root(table).full()
    probes = np.random.default_rng(0).choice(len(table), min(_PROBES, len(table)), replace=False).tolist()
    neighbourhoods = [full.similar(row) for row in probes]
    shares = np.array([_share(table, rows) for rows in neighbourhoods])
    relations = _relations(table)
    if np.median(shares) >= _NEARLY_ALL:
        ways = [relation.tighten for relation in relations.values()]
        ways += ["use missing='value'"] * _tolerates_missing(table)
        causes = " and ".join(
            [*map(str, relations.values()), *["tolerated missing values"] * _tolerates_missing(table)]
        )
        alike = f"Under {causes}, all or nearly all rows are alike. To tell them apart, {' or '.join(ways)}."
        return [Notice("all alike", alike)]
    found = [
        Notice(
            "all alone",
            f"{relation} leaves every row alone, or nearly: one column parts almost all pairs, so almost any few "
            f"make a reduct. To give rows neighbours, {relation.loosen}.",
        )
        for kind, relation in relations.items()
        if np.median(shares) == 0 and _share_under_one(table, kind, probes) < _HARDLY_ANY
    ]
    return found + _hubs(table, neighbourhoods)


def _root(table: Table) -> Granules:
    return table.granules(decided=table.is_exact)


def _share(table: Table, similar: NDArray[np.intp]) -> float:
    return (len(similar) - 1) / (len(table) - 1)


def _tolerates_missing(table: Table) -> bool:
    return table.options.missing == "tolerate" and any(column.gaps for column in table.conditions)


def _relations(table: Table) -> dict[str, Relation]:
    """The relations with a threshold that the table uses, by the kind of column."""
    kinds = {column.kind for column in table.conditions}
    relations = {"interval": table.options.intervals, "numeric": table.options.numeric}
    return {kind: relation for kind, relation in relations.items() if kind in kinds}


def _share_under_one(table: Table, kind: str, probes: list[int]) -> float:
    """How much of the table is similar to a row under one column of this kind, on average."""
    attributes = [at for at, column in enumerate(table.conditions) if column.kind == kind]
    singles = [_root(table).refine([attributes[at * len(attributes) // len(probes)]]) for at in range(len(probes))]
    return float(np.mean([_share(table, one.similar(row)) for one, row in zip(singles, probes, strict=True)]))


def _hubs(table: Table, neighbourhoods: list[NDArray[np.intp]]) -> list[Notice]:
    """Name the rows that are similar to nearly all others. The probes only propose them; each is then counted."""
    rows, votes = np.unique(np.concatenate(neighbourhoods), return_counts=True)
    suspects = rows[np.argsort(-votes, kind="stable")][: np.count_nonzero(2 * votes >= len(neighbourhoods))]
    full = _root(table).full()
    hubs = [row for row in suspects[: 2 * _MOST_NAMED].tolist() if _share(table, full.similar(row)) >= _NEARLY_ALL]
    if not hubs:
        return []
    places = [place for place, _ in table.cite(table.positions(np.sort(hubs[:_MOST_NAMED])).tolist())]
    named = ", ".join(places) + " and more" * (len(hubs) > _MOST_NAMED)
    way_out = ", or use missing='value'" * _tolerates_missing(table)
    return [
        Notice(
            "hub",
            f"Similar to nearly every row: {named}. One such row can keep all rows of other decisions out of the "
            f"positive region. Correct or remove {'it' if len(hubs) == 1 else 'them'}{way_out}.",
        )
    ]


def crowding_cautions(table: Table, columns: Iterable[Column]) -> list[Notice]:
    crowded = [column.name for column in columns if column.levels > max(20, len(table) / 5)]
    text = f"So many values that they can decide rows by chance: {listed(crowded)}. Consider ignore."
    return [Notice("many values", text)] if crowded else []


def table_cautions(table: Table) -> list[Notice]:
    found = relation_cautions(table)
    coded = [column for column in table.conditions if column.kind in ("nominal", "binned")]
    if constant := [column.name for column in coded if column.levels + (column.gaps > 0) < 2]:
        found.append(Notice("constant", f"The same in every row, so of no use: {listed(constant)}."))
    found += crowding_cautions(table, coded)
    if sparse := [column.name for column in table.conditions if 2 * column.gaps > len(table)]:
        found.append(Notice("mostly missing", f"Missing in most rows: {listed(sparse)}."))
    if table.decision and len(table.decision.values) > max(10, len(table) / 2):
        differs = f"The decision {table.decision.name!r} differs in most rows. Is it the right column?"
        found.append(Notice("many classes", differs))
    return found
