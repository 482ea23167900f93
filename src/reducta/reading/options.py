"""What a user can say about a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field is also a keyword of `reducta.read`."""
