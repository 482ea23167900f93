"""One self-contained page about a reduct, for a browser or a notebook."""

from reducta.uses.report.page import Report, report

__all__ = ["Report", "report"]
