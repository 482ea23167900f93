"""Rough-set attribute reduction: the few columns that say as much about a decision as all of them do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reducta.errors import ReductaError
from reducta.options import Bins, Dominance, Overlap, Radius

if TYPE_CHECKING:
    from reducta.runtime.threads import set_threads
    from reducta.searches.quantities import Quantities, dependency, loss, quantities, significance
    from reducta.searches.reducts import Check, Reduct, Step, check_reduct, find_core, find_reduct
    from reducta.searches.regions import Regions, approximate, similar_rows
    from reducta.table import Table, read

# Imported on first use, so that `import reducta` and `reducta --help` load neither Numba nor Polars.
_MODULES = {
    "blocks": ("to_blocks",),
    "estimators": ("ReductSelector", "RuleClassifier", "SimilarityClassifier"),
    "scales": ("MultiScale",),
    "searches.all_reducts": (
        "all_reducts",
        "attribute_frequency",
        "count_reducts",
        "discernibility",
        "discernibility_matrix",
        "shortest_reduct",
        "substitutes",
    ),
    "sites": ("global_reduct",),
    "uses.evaluation": ("evaluate",),
    "uses.report": ("Report", "report"),
    "uses.rules": ("induce_rules", "load_rules"),
    "runtime.threads": ("set_threads",),
    "searches.quantities": ("Quantities", "dependency", "loss", "quantities", "significance"),
    "searches.reducts": ("Check", "Reduct", "Step", "check_reduct", "find_core", "find_reduct"),
    "searches.regions": ("Regions", "approximate", "similar_rows"),
    "table": ("Table", "read"),
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}

__all__ = [
    "Bins",
    "Check",
    "Dominance",
    "Overlap",
    "Quantities",
    "Radius",
    "Reduct",
    "ReductaError",
    "Regions",
    "Step",
    "Table",
    "approximate",
    "check_reduct",
    "dependency",
    "find_core",
    "find_reduct",
    "loss",
    "quantities",
    "read",
    "set_threads",
    "significance",
    "similar_rows",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'reducta' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"reducta.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
