"""The four kinds of consistency."""

from reducta.errors import require_choice
from reducta.measures import Signature

KINDS: tuple[Signature, ...] = ("lower", "upper", "distribution", "max_distribution")


def as_kind(name: str) -> Signature:
    require_choice("kind", name, KINDS)
    return KINDS[KINDS.index(name)]
