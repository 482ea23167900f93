"""Rough-set attribute reduction: the few columns that say as much about a decision as all of them do."""

import lazy_loader

# The public names are in __init__.pyi. Each is imported on first use, so `reducta --help` loads no Numba or Polars.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
