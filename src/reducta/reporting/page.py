"""Turn a summary into HTML that needs no network, script or other file."""

import os
from dataclasses import dataclass, field
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reducta.errors import ReductaError
from reducta.io import atomic_path
from reducta.phrasing import number, share
from reducta.reduction.reducts import find_reduct
from reducta.reduction.results import Reduct
from reducta.reporting.summary import summarise
from reducta.table import Table, require_table
from reducta.validation import Evaluation

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"number": number, "share": share}


@dataclass(frozen=True)
class Report:
    """Shows itself in a notebook."""

    summary: dict[str, Any] = field(repr=False)

    @property
    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(self.summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_path(path) as draft:
            draft.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox title="Reducta report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def report(table: Table, result: Reduct | None = None, evaluation: Evaluation | None = None) -> Report:
    """A page with the picks, core and substitutes, regions, conflicting rows and rules.

    Args:
        result: A reduct of this table. By default the one that `find_reduct(table)` gives.
        evaluation: The result of `evaluate`, to show beside it.
    """
    require_table(table)
    if not isinstance(result, Reduct | None) or not isinstance(evaluation, Evaluation | None):
        raise ReductaError(
            "A report takes a table, the result of find_reduct, and one result of evaluate, not a sweep."
        )
    return Report(summarise(table, result or find_reduct(table), evaluation))
