"""The joined table of several sites, as far as it can be known without their cells."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl

from reducta.backends.base import Backend
from reducta.backends.sites import matching
from reducta.backends.sites.granules import Holdings, Limits, SiteGranules
from reducta.backends.sites.network import Network, connected
from reducta.backends.sites.site import Site
from reducta.blocks import BlockOptions
from reducta.encoding import Column, Encoded
from reducta.encoding.decision import read_classes
from reducta.encoding.intervals import paired_by_name
from reducta.encoding.options import ROLES, TableOptions
from reducta.errors import ReductaError, unknown_name
from reducta.granules import Granules
from reducta.io import ReadOptions, Source
from reducta.notices import Notice
from reducta.options import Names, as_names
from reducta.phrasing import counted


class Sites(Backend):
    """Its attributes are those of the first site, then of the second, and so on. Made by `open_sites`."""

    limits = Limits()

    def __init__(
        self,
        network: Network,
        key: Sequence[str],
        decision: Any,
        options: TableOptions,
        reading: ReadOptions,
        cutting: BlockOptions | None,
    ) -> None:
        self.network, self.options = network, options
        sites = network.names
        opened = network.ask({at: (Site.open, data, reading, bool(cutting)) for at, data in enumerate(network.data)})
        names = dict(zip(sites, opened.values(), strict=True))
        decision = matching.shared_decision(names, key, decision)
        own = {site: [name for name in held if name not in (*key, decision)] for site, held in names.items()}
        roles = _roles(own, options, (*key, decision), bool(cutting))

        rosters = network.ask(
            {
                at: (
                    Site.roster,
                    key,
                    decision if decision in names[site] else None,
                    cutting and replace(cutting, **roles[site]),
                )
                for at, site in enumerate(sites)
            }
        )
        for roster in rosters.values():
            if roster.doubt and not options.is_nominal(decision or ""):
                raise ReductaError(roster.doubt)
        self._match = match = matching.match_rows(dict(zip(sites, rosters.values(), strict=True)), bool(cutting))
        self.log_rows = max(roster.log_rows for roster in rosters.values())
        self.notices = tuple(
            Notice("site", f"{sites[at]}: {notice}") for at, roster in rosters.items() for notice in roster.notices
        )
        if match.unmatched:
            unmatched = f"Left out {counted(match.unmatched, 'block')} that not every site has whole."
            self.notices += (Notice("rows left out", unmatched),)

        labels, classes, decision_columns = None, 1, []
        if match.decisions is not None:
            column, labels = read_classes(Source(match.decisions.to_frame()), 0, options, "a search over sites")
            classes, decision_columns = column.levels, [column]
        settings = {name: getattr(options, name) for name in ("missing", "numeric", "intervals", "pair_adjacent")}
        summaries = network.ask(
            {
                at: (Site.encode, match.places[at], labels, classes, settings | roles[site])
                for at, site in enumerate(sites)
            }
        ).values()
        self.attributes_at = {
            site: [column.name for column in summary.columns if column.is_attribute]
            for site, summary in zip(sites, summaries, strict=True)
        }
        matching.refuse_clashes(self.attributes_at)
        self.columns = (*(column for summary in summaries for column in summary.columns), *decision_columns)
        self._homes = [(at, one) for at, held in enumerate(self.attributes_at.values()) for one in range(len(held))]
        self._transitive = [flag for summary in summaries for flag in summary.transitive]
        if labels is not None:
            self.undecided, labels = np.flatnonzero(labels == classes), labels[labels < classes]
        rows, none = len(match.keys if labels is None else labels), np.zeros(0, np.int64)
        self._decisions = Encoded(np.empty((0, rows), np.uint8), none, none, np.zeros(0, np.bool_), labels, classes)
        self.rows, self.is_equivalence = rows, all(self._transitive)

    def granules(self, decided: bool) -> Granules:
        decisions = self._decisions if decided else self._decisions.relabel(None)
        return SiteGranules(Holdings(self.network, self._homes, self._transitive, decisions, self.limits))

    def original(self, columns: Sequence[Column]) -> pl.DataFrame:
        """With the key. This, and nothing else, makes cells leave their sites."""
        names, wanted = {column.name for column in columns}, dict[int, list[str]]()
        for (site, _), column in zip(self._homes, (one for one in self.columns if one.is_attribute), strict=True):
            if column.name in names:
                wanted.setdefault(site, []).extend(column.sources)
        parts = self.network.ask({site: (Site.release, names) for site, names in wanted.items()}).values()
        decisions = [] if self._match.decisions is None else [self._match.decisions]
        return pl.DataFrame([*self._match.keys, *(cells for part in parts for cells in part), *decisions])

    def cite(self, positions: Sequence[int], column: str | None = None) -> list[tuple[str, object]]:
        return [(self._match.place(position), None) for position in positions]


def _roles(
    columns: Mapping[str, list[str]], options: TableOptions, shared: Sequence[str | None], are_logs: bool
) -> dict[str, dict[str, Any]]:
    """Each site's part of `ignore`, `include` and `nominal`, once the columns are known to fit together."""
    everything = [name for names in columns.values() for name in names]
    pairs = {} if are_logs else paired_by_name(list(dict.fromkeys(everything)))
    options = options.renamed(pairs)
    for name in options.named:
        if name not in everything and name not in shared:
            raise unknown_name("column", name, everything)
    used = {site: [name for name in names if name not in options.ignore] for site, names in columns.items()}
    matching.refuse_clashes(used)
    for site, names in used.items():
        if not columns[site]:
            raise ReductaError(f"{site} has no columns besides the key and the decision. Leave it out.")
        for low, high in pairs.values():
            if low in names and high not in (*columns[site], *options.ignore) and not options.is_nominal(low):
                raise ReductaError(f"{low!r} is at {site} and {high!r} is not. Keep an interval's ends at one site.")
    own = {site: options.renamed({one: () for one in options.named if one not in columns[site]}) for site in columns}
    return {site: {role: getattr(one, role) for role in ROLES} for site, one in own.items()}


@contextmanager
def open_sites(
    sites: Any,
    key: Names | None = None,
    decision: Any = -1,
    *,
    engine: Any = None,
    workers: Mapping[str, str] | None = None,
    **options: Any,
) -> Iterator[Sites]:
    """A back end for `Table`, good for `find_reduct` and `find_core`. See `global_reduct`. Leaving frees the sites."""
    if options.pop("weights", None) is not None:
        raise ReductaError("Sites find exact reducts, which cannot use weights. Leave them out.")
    reading = ReadOptions(**_take(options, ReadOptions))
    roles = {role: options.pop(role, ()) for role in ROLES}
    blocks = _take(options, BlockOptions)
    table = TableOptions.of(**roles, **options)
    for relation in (table.numeric, table.intervals):
        if relation.additive or relation.scaled or relation.graded:
            raise ReductaError(
                f"Sites cannot use {type(relation).__name__}: its running costs would have to travel, and they reveal "
                "differences between values. Use Bins for numbers and Overlap for intervals."
            )
    names, cutting = as_names("key", key), BlockOptions(**blocks) if blocks else None
    if cutting:
        time = cutting.time or next(reversed(names), None)
        if time is None:
            raise ReductaError("Logs at several sites are matched by their times. Name the column as time.")
        groups = [name for name in dict.fromkeys((*cutting.groups, *names)) if name != time]
        names, cutting = (*groups, time), replace(cutting, time=time, group=groups)
    if not names:
        raise ReductaError("Name the key: the column by which the sites' rows are matched.")
    with connected(_named(sites), engine, workers) as network:
        yield Sites(network, names, decision, table, reading, cutting)


def _take(options: dict[str, Any], kind: Any) -> dict[str, Any]:
    return {field.name: options.pop(field.name) for field in fields(kind) if field.name in options}


def _named(sites: Any) -> dict[str, Any]:
    if isinstance(sites, list | tuple):
        names = [
            os.fspath(one) if isinstance(one, str | os.PathLike) else f"site {at}" for at, one in enumerate(sites, 1)
        ]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ReductaError(f"{twice[0]} is given twice. Name each site once.")
        sites = dict(zip(names, sites, strict=True))
    if not isinstance(sites, Mapping) or not sites:
        raise ReductaError("sites must be a list of files or frames, or a dict of them by name.")
    return {str(name): os.fspath(one) if isinstance(one, os.PathLike) else one for name, one in sites.items()}
