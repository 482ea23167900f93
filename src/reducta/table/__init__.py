"""Names for the columns of a table, wherever its rows live."""

from reducta.table.opening import read
from reducta.table.table import Table, require_table

__all__ = ["Table", "read", "require_table"]
