"""What a user should know about a table or a result."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Self, TypeVar, cast

Value = TypeVar("Value")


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


class Deferred(Generic[Value]):
    """Work that is done when its result is first read, or pickled. Until then it keeps alive all that it needs."""

    def __init__(self, work: Callable[[], Value] | None, value: Value | None = None) -> None:
        self._work, self._value = work, value

    def __call__(self) -> Value:
        if work := self._work:
            self._value, self._work = work(), None
        return cast(Value, self._value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deferred) and self() == other()

    def __hash__(self) -> int:
        return hash(self())

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, (None, self())
