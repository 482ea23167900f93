"""Turn a summary into HTML that needs no network, script or other file."""

import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reducta.blocks import Blocks
from reducta.errors import ReductaError
from reducta.io import atomic_path
from reducta.phrasing import amount, share
from reducta.reduction.reducts import find_reduct
from reducta.reporting.held_out import TIMING, Result, picks_of
from reducta.reporting.summary import summarise
from reducta.table import Table, require_table
from reducta.validation import Evaluation
from reducta.validation.subject import Subject

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "amount": amount,
    "share": share,
    "number": lambda value: f"{value:,}" if isinstance(value, int) else f"{value:z,.3f}",
    "cell": lambda value: amount(value, 10) if isinstance(value, float) else value,
}


@dataclass(frozen=True)
class Report:
    """One page, which shows itself in a notebook.

    Attributes
    ----------
    html : str
    summary : dict
        The values behind it.

    Examples
    --------
    >>> import reducta
    >>> reducta.report(reducta.read("examples/pumps.csv")).summary["verdict"]["headline"]
    'These attributes predict state better than a guess.'
    """

    summary: dict[str, Any] = field(repr=False)
    inputs: tuple[Path, ...] = field(default=(), repr=False, compare=False)

    @property
    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(self.summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to `path`, whole or not at all, and never over a file that the table was read from."""
        with atomic_path(path, self.inputs) as draft:
            draft.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox title="Reducta report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def report(
    table: Table,
    result: Result | None = None,
    evaluation: Evaluation | None = None,
    *,
    time: Any = None,
    group: Any = None,
    blocks: Blocks | None = None,
) -> Report:
    """One offline page: whether the attributes predict new rows, and what each of them says.

    Parameters
    ----------
    table : Table
    result : Reduct, Selection or Ranking, optional
        Of this table. By default what `evaluation` would choose from all rows, or else `find_reduct(table)`.
    evaluation : Evaluation, optional
        The verdict comes from it. By default the result's search is repeated in 5 folds of at most 30,000 rows.
    time, group : optional
        For those folds, as in `evaluate`. By default those that the result was given.
    blocks : Blocks, optional
        What `reducta.blocks.cut_blocks` gave, if the table was made from it. Its times and groups shape the folds.

    Returns
    -------
    Report

    Examples
    --------
    >>> import reducta
    >>> table = reducta.read("examples/pumps.csv")
    >>> reducta.report(table, reducta.select_attributes(table)).save("pumps.html")
    """
    require_table(table)
    if not isinstance(result, Result | None) or not isinstance(evaluation, Evaluation | None):
        raise ReductaError(
            "A report takes a table, the result of find_reduct, select_attributes or rank_attributes, and one result "
            "of evaluate, not a sweep."
        )
    if evaluation and (table.decision is None or table.decision.name != evaluation.decision):
        raise ReductaError(f"The evaluation predicts {evaluation.decision!r}, which is not this table's decision.")
    inputs = tuple(table.backend.paths)
    if result is None and evaluation:
        subject = evaluation.subject
        table = subject.table if subject.is_cut else table
        return Report(summarise(table, subject, evaluation.trial.on_all_rows(subject), evaluation), inputs)
    picks = picks_of(find_reduct(table) if result is None else result)
    table.indices(picks.attributes)  # refuses the result of another table
    if table.decision is None:
        return Report(summarise(table, None, picks, None), inputs)
    timing = {name: picks.result.request.get(name) for name in TIMING}
    timing |= {name: value for name, value in (("time", time), ("group", group)) if value is not None}
    if evaluation and (evaluation.subject.sampled_from or evaluation.rows) == len(table):
        subject = evaluation.subject
    elif blocks:
        subject = Subject.of_all_blocks(table, blocks)
    else:
        subject = Subject.of(table, **timing)
    return Report(summarise(table, subject, picks, evaluation), inputs)
