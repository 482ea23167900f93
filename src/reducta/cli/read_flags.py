"""The options of every command that reads a file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reducta.reading import ReadOptions


@dataclass(frozen=True)
class ReadFlags:
    def options(self) -> "ReadOptions":
        from reducta.reading import ReadOptions

        return ReadOptions()
