"""One self-contained page about some attributes, for a browser or a notebook."""

from reducta.reporting.page import Report, report

__all__ = ["Report", "report"]
