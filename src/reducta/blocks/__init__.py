"""Turn a log into an interval table, one row for each block of consecutive rows (Xu et al., 2014)."""

from reducta.blocks.cutting import Blocks, cut_blocks, to_blocks
from reducta.blocks.log import Log
from reducta.blocks.options import BlockOptions

__all__ = ["BlockOptions", "Blocks", "Log", "cut_blocks", "to_blocks"]
