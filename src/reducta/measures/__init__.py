"""The losses by which sets of attributes are compared. Each declares the counts that it needs, and what it promises."""

from reducta.measures.base import Count, Formula, Measure, Signature, row_loss
from reducta.measures.builtin import (
    ENTROPY,
    FREEDOM,
    GRANULARITY,
    MEASURES,
    PLAIN_GRANULARITY,
    POSITIVE,
    ROUGH_ENTROPY,
    UPPER,
)

__all__ = [
    "ENTROPY",
    "FREEDOM",
    "GRANULARITY",
    "MEASURES",
    "PLAIN_GRANULARITY",
    "POSITIVE",
    "ROUGH_ENTROPY",
    "UPPER",
    "Count",
    "Formula",
    "Measure",
    "Signature",
    "row_loss",
]
