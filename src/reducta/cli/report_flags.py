"""`--report`, for the commands that choose attributes.

Take a `ReportFlags` parameter, call `check` before long work, and `write` once the result is known.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.console import notify

if TYPE_CHECKING:
    from reducta.blocks import Blocks
    from reducta.reporting.held_out import Result
    from reducta.table import Table
    from reducta.validation import Evaluation


@dataclass(frozen=True)
class ReportFlags:
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a report as one offline page.")] = None

    def check(self, files: Sequence[str], output: Path | None = None) -> None:
        """Refuse a report or an `output` that could not be written, or would replace a table or the other."""
        from reducta.io import check_output

        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise reducta.ReductaError(f"--report writes a web page, so its name must end in .html: {self.report}.")
        for path in filter(None, (self.report, output)):
            check_output(path, map(Path, files))
        if self.report and output and self.report.resolve() == output.resolve():
            raise reducta.ReductaError("--output and --report name the same file. Give each its own.")

    def write(
        self,
        table: "Table",
        result: "Result | None",
        evaluation: "Evaluation | None" = None,
        *,
        blocks: "Blocks | None" = None,
    ) -> None:
        if self.report:
            reducta.report(table, result, evaluation, blocks=blocks).save(self.report)
            notify([f"Wrote {self.report}."])
