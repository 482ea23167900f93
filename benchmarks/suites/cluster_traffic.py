"""The rounds and bytes of a search as workers grow, and a projection from them. Nothing here is timed."""

_WORKERS = (1, 2, 4, 8)
