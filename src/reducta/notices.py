"""What a user should know about a table or a result."""

from collections.abc import Iterable
from typing import Self


class Notice(str):
    """A sentence for the user. Code asks for its `kind`, and never reads its words."""

    kind: str

    def __new__(cls, kind: str, text: str) -> Self:
        notice = super().__new__(cls, text)
        notice.kind = kind
        return notice

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.kind, str(self)


def of_kind(kind: str, notices: Iterable[Notice]) -> list[Notice]:
    return [notice for notice in notices if notice.kind == kind]
