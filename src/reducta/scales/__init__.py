"""Multi-scale tables: the coarsest scale that still decides, kept current as values change (Liu and Lin)."""

from reducta.scales.kinds import KINDS
from reducta.scales.system import Conflict, MultiScale

__all__ = ["KINDS", "Conflict", "MultiScale"]
