"""The global reduct, and each site's part in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from reducta.backends.sites.joined import Sites, open_sites
from reducta.errors import require_choice
from reducta.measures import Measure
from reducta.options import Names
from reducta.reduction.reducts import find_reduct
from reducta.reduction.results import Reduct
from reducta.search.greedy import SEARCHES
from reducta.table import Table


@dataclass(frozen=True)
class SiteShare:
    name: str
    attributes: tuple[str, ...]
    """Those of its attributes that are in the reduct."""
    held: int
    """How many attributes it has."""
    bytes_sent: int
    bytes_received: int
    worker: str | None


@dataclass(frozen=True, repr=False)
class GlobalReduct(Reduct):
    sites: tuple[SiteShare, ...] = field(repr=False)
    notices: tuple[str, ...] = field(repr=False)
    """What was done to the sites' tables that their user may not expect."""

    @property
    def bytes_sent(self) -> int:
        """All that travelled, to the sites and from them."""
        return sum(site.bytes_sent + site.bytes_received for site in self.sites)

    def to_dict(self) -> dict[str, Any]:
        sites = [vars(site) | {"attributes": list(site.attributes)} for site in self.sites]
        return super().to_dict() | {"sites": sites, "notices": list(self.notices), "bytes_sent": self.bytes_sent}


def global_reduct(
    sites: Any,
    key: Names | None = None,
    decision: Any = -1,
    *,
    measure: str | Measure | None = None,
    rank: str | Measure | None = None,
    search: str = "forward",
    epsilon: float | Literal["auto"] = 0.0,
    keep: Names = (),
    engine: Any = None,
    workers: Mapping[str, str] | None = None,
    **options: Any,
) -> GlobalReduct:
    """What `find_reduct` gives on the joined table, found without any condition value leaving its site.

    Args:
        sites: A list of paths or frames, or a dict of them by name.
        key: The column or columns by which rows are matched. Their order may differ between sites.
        decision: Its name, or None. By default the one column besides the key that every site has.
        engine: A `dask.distributed.Client`. Each site then runs on a worker that has its file.
        workers: The address of the worker for a site, where several have its file.
        options: Those of `read`. With those of `to_blocks`, the sites are logs, cut into the same blocks.
    """
    require_choice("search", search, SEARCHES)
    with open_sites(sites, key, decision, engine=engine, workers=workers, **options) as joined:
        return reduct_of(joined, measure=measure, rank=rank, search=search, epsilon=epsilon, keep=keep)


def reduct_of(sites: Sites, **goal: Any) -> GlobalReduct:
    table, network = Table(sites), sites.network
    result = find_reduct(table, **goal)
    result.doubts()  # while the sites are still there to be asked
    shares = tuple(
        SiteShare(
            name,
            tuple(attribute for attribute in result.attributes if attribute in held),
            len(held),
            network.sent[at],
            network.received[at],
            network.workers[at],
        )
        for at, (name, held) in enumerate(sites.attributes_at.items())
    )
    return GlobalReduct(**vars(result), sites=shares, notices=table.notices)
