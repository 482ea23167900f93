"""Turn a log into an interval table, one row for each block of consecutive rows (Xu et al., 2014)."""

from reducta.blocks.cutting import cut_blocks, to_blocks
from reducta.blocks.log import Log
from reducta.blocks.options import BlockOptions
from reducta.blocks.result import Blocks

__all__ = ["BlockOptions", "Blocks", "Log", "cut_blocks", "to_blocks"]
