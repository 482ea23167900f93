"""Granules whose attributes are at separate sites.

Attributes that are equivalences pass `Classes` from site to site. Once there is one that is not, the pairs within
those classes pass in `Strip`s, which are kept while they fit a budget and found again when they do not.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from reducta.backends.sites import scoring, strips
from reducta.backends.sites.classes import Classes, with_columns
from reducta.backends.sites.network import Network
from reducta.backends.sites.site import Site
from reducta.backends.sites.strips import Integers, Strip
from reducta.encoding import Encoded
from reducta.errors import ReductaError
from reducta.granules import Granules, Partition
from reducta.measures import Count, Measure, Signature


class Limits(NamedTuple):
    listed: int = 1 << 23
    """Rows in the lists of one strip."""
    kept_bytes: int = 1 << 29
    pairs: int = 200_000**2


@dataclass(eq=False)
class Holdings:
    """Who holds what, and the rows as those who hold nothing know them: by their decisions."""

    network: Network
    homes: Sequence[tuple[int, int]]
    """For each attribute, its site and its number there."""
    transitive: Sequence[bool]
    decisions: Encoded
    limits: Limits
    keepers: "WeakSet[SiteGranules]" = field(default_factory=WeakSet)
    """The granules that keep strips."""

    @cached_property
    def root(self) -> Partition:
        return Partition.of(self.decisions)

    def by_site(self, attributes: Iterable[int]) -> dict[int, list[int]]:
        """Each site's own numbers. The site with the most comes first, as it is likely to leave the fewest pairs."""
        found = defaultdict(list)
        for site, own in map(self.homes.__getitem__, attributes):
            found[site].append(own)
        return dict(sorted(found.items(), key=lambda entry: -len(entry[1])))


class SiteGranules(Granules):
    """Lazy: no site is asked anything until a total is."""

    def __init__(self, holdings: Holdings, parent: "SiteGranules | None" = None, added: Sequence[int] = ()) -> None:
        self._holdings, self._parent, self._ask = holdings, parent, holdings.network.ask_one
        self.attributes = (*(parent.attributes if parent else ()), *added)
        self.rows, self.width = holdings.decisions.rows, len(holdings.homes)
        self.decided, self.is_equivalence = holdings.decisions.labels is not None, all(holdings.transitive)
        self._loose = [attribute for attribute in self.attributes if not holdings.transitive[attribute]]
        self._full: list[SiteGranules] = parent._full if parent else []
        self._totals: dict[Measure, int] = {}
        self._kept: list[Strip] | None = None
        self._kept_bytes, self._overflowed = 0, False

    def refine(self, attributes: Sequence[int]) -> "SiteGranules":
        return SiteGranules(self._holdings, self, attributes) if len(attributes) else self

    def full(self) -> "SiteGranules":
        if not self._full:
            self._full.append(SiteGranules(self._holdings, None, range(self.width)))
        return self._full[0]

    def _since(self, ancestor: "SiteGranules | None") -> Sequence[int]:
        return self.attributes[len(ancestor.attributes) if ancestor else 0 :]

    @cached_property
    def _classes(self) -> Classes:
        """The equivalence of those attributes that are one."""
        holdings, parent = self._holdings, self._parent
        classes = parent._classes if parent else Classes.of(holdings.root)
        for site, own in holdings.by_site(one for one in self._since(parent) if holdings.transitive[one]).items():
            if len(classes.cell):
                classes = self._ask(site, Site.split, self.decided, classes, own)
        if not self._loose:
            self._parent = None  # or a long search would hold every round's classes
        return classes

    def _strips(self) -> Iterator[Strip]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Strip] = []
        keepers, limits = self._holdings.keepers, self._holdings.limits
        keepers.add(self)
        for strip in strips.coalesced(self._sifted(), limits.listed):
            self._overflowed |= sum(granules._kept_bytes for granules in keepers) + strip.nbytes > limits.kept_bytes
            kept, self._kept_bytes = ([], 0) if self._overflowed else ([*kept, strip], self._kept_bytes + strip.nbytes)
            yield strip
        if not self._overflowed:
            self._kept, self._parent = kept, None

    def _shortcut(self) -> "SiteGranules | None":
        """An ancestor whose pairs are fewer than those within these classes, if one is known."""
        ancestor = self._parent
        while ancestor and ancestor._overflowed:
            ancestor = ancestor._parent
        if not ancestor or not ancestor._loose:
            return None
        if len(self._loose) - len(ancestor._loose) == len(self._since(ancestor)):
            return ancestor  # the classes are the same
        pairs = math.inf if ancestor._kept is None else sum(strip.pairs for strip in ancestor._kept)
        return ancestor if pairs <= strips.pairs_within(self._classes) else None

    def _sifted(self) -> Iterable[Strip]:
        if ancestor := self._shortcut():
            return self._through_sites(ancestor._strips(), self._since(ancestor), self.decided)
        if (pairs := strips.pairs_within(self._classes)) > (most := self._holdings.limits.pairs):
            raise ReductaError(
                f"With missing values or intervals at several sites, {pairs:,} pairs of rows could have to travel, and "
                f"the limit is {most:,}. Use missing='value', longer blocks or fewer rows, or join the tables."
            )
        return self._through_sites(
            [strips.strip_of(self._classes, self.rows)] if pairs else [], self._loose, self.decided
        )

    def _through_sites(self, source: Iterable[Strip], attributes: Sequence[int], decided: bool) -> Iterable[Strip]:
        def through(source: Iterable[Strip], site: int, own: list[int]) -> Iterator[Strip]:
            for strip in source:
                found, ticket = self._ask(site, Site.sift, decided, strip, own, self._holdings.limits.listed)
                yield from [found] if found else []
                while ticket is not None:
                    found, ticket = self._ask(site, Site.resume, ticket)
                    yield found

        for site, own in self._holdings.by_site(attributes).items():
            source = through(source, site, own)
        return source

    def _needs_strips(self, site: int) -> bool:
        """A site can do without them while it holds every attribute that is not an equivalence."""
        return self._kept is not None or bool(self._holdings.by_site(self._loose).keys() - {site})

    def total(self, measure: Measure) -> int:
        if measure not in self._totals:
            self._totals[measure] = self._total(measure)
        return self._totals[measure]

    def _total(self, measure: Measure) -> int:
        if Count.SIGNATURES in measure.needs:
            return self.changed_rows(measure.signature)
        if not self._loose:
            return self._classes.partition(self._holdings.root).total(measure)
        site, own = next(iter(self._holdings.by_site(self._loose).items()))
        if not self._needs_strips(site):
            return self._ask(site, Site.total_within, self.decided, self._classes, own, measure)
        return sum(scoring.total(strip, self._holdings.decisions, measure) for strip in self._strips())

    def totals(self, candidates: Sequence[int], measure: Measure) -> Integers:
        holdings, decided = self._holdings, self.decided
        ask, theirs = holdings.network.ask, holdings.by_site(candidates)
        if self.is_equivalence:
            full = self.full()._classes if Count.SIGNATURES in measure.needs else None
            found = ask(
                {site: (Site.score_classes, decided, self._classes, theirs[site], measure, full) for site in theirs}
            )
        else:
            loose, far = holdings.by_site(self._loose), [site for site in theirs if self._needs_strips(site)]
            found = ask(
                {
                    site: (Site.score_within, decided, self._classes, loose.get(site, []), theirs[site], measure)
                    for site in theirs
                    if site not in far
                }
            )
            found |= {site: np.zeros(len(theirs[site]), np.int64) for site in far}
            for strip in self._strips() if far else ():
                for site, part in ask(
                    {site: (Site.score_strip, decided, strip, theirs[site], measure) for site in far}
                ).items():
                    found[site] += part
        answers = {site: iter(totals) for site, totals in found.items()}
        return np.array([next(answers[holdings.homes[one][0]]) for one in candidates], np.int64)

    def changed_rows(self, signature: Signature) -> int:
        both = with_columns(self._holdings.decisions, self._classes, self.full()._classes)
        return Partition.of(both).refine([0]).changed_rows(signature)

    def boundary(self) -> NDArray[np.bool_]:
        boundary = np.zeros(self.rows, np.bool_)
        for rows in (strip.rows for strip in self._strips()) if self._loose else [self._classes.rows()]:
            boundary[rows] = True
        return boundary

    def similar(self, row: int) -> NDArray[np.intp]:
        everyone = np.arange(self.rows, dtype=strips.row_type(self.rows))
        strip = Strip.of(everyone[row : row + 1], np.array([1]), everyone, np.array([self.rows]))
        found = next(iter(self._through_sites([strip], self.attributes, decided=False)), None)
        return found.others.astype(np.intp) if found else np.array([row], np.intp)
