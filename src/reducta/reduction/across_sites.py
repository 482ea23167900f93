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
    """One site's part in a `GlobalReduct`, which describes these fields."""

    name: str
    attributes: tuple[str, ...]
    held: int
    bytes_sent: int
    bytes_received: int
    worker: str | None


@dataclass(frozen=True, repr=False)
class GlobalReduct(Reduct):
    """What `global_reduct` found: a `Reduct`, and what it took.

    Attributes
    ----------
    sites : tuple
        For each site its `name`, its `attributes` in the reduct, how many it `held`, its `bytes_sent` and
        `bytes_received`, and the address of its `worker`, or None.
    notices : tuple of str
        What was done to the sites' tables that their user may not expect. Each has a `kind`.
    bytes_sent : int
        All that travelled, to the sites and from them.

    Examples
    --------
    >>> import reducta
    >>> boiler = {"id": [1, 2, 3, 4], "flame": [0, 0, 1, 1], "fan": [1, 1, 1, 1], "state": [0, 1, 1, 0]}
    >>> turbine = {"id": [4, 3, 2, 1], "valve": [1, 0, 1, 0], "state": [0, 1, 1, 0]}
    >>> result = reducta.global_reduct({"boiler": boiler, "turbine": turbine}, key="id")
    >>> [(site.name, site.attributes, site.held) for site in result.sites]
    [('boiler', ('flame',), 2), ('turbine', ('valve',), 1)]
    """

    sites: tuple[SiteShare, ...] = field(repr=False)
    notices: tuple[str, ...] = field(repr=False)

    @property
    def bytes_sent(self) -> int:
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
    """Find the reduct of several sites' joined table, without any condition value leaving its site.

    Parameters
    ----------
    sites : list or dict
        Paths or frames that hold different attributes of the same rows. A dict gives them names.
    key : str or list of str
        The columns by which rows are matched, in whatever order each site has them. For logs, by default their time.
    decision : str or None
        By default the one column besides the key that every site has. A named one may be at one site only.
    measure, rank, search, epsilon, keep
        As for `find_reduct`. `epsilon="auto"` goes by counts of classes, so it may stop elsewhere than when joined.
    engine : dask.distributed.Client, optional
        Run each site on a worker that has its file.
    workers : dict, optional
        The address of the worker for a site, where several have its file.
    **options
        Those of `read`, but for `weights`, `Radius`, `Dominance` and `Fuzzy`. With those of `to_blocks`, the sites are
        logs, which are cut into the same blocks.

    Returns
    -------
    GlobalReduct
        With the attributes that `find_reduct` gives on the joined table, its columns in the order of the sites.

    Examples
    --------
    >>> import reducta
    >>> boiler = {"id": [1, 2, 3, 4], "flame": [0, 0, 1, 1], "fan": [1, 1, 1, 1], "state": [0, 1, 1, 0]}
    >>> turbine = {"id": [4, 3, 2, 1], "valve": [1, 0, 1, 0], "state": [0, 1, 1, 0]}
    >>> reducta.global_reduct([boiler, turbine], key="id").attributes
    ('flame', 'valve')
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
