"""Share work between sets that are looked at one after another."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

State = TypeVar("State")


class Trail(Generic[State]):
    """Reaches the state of a set of attributes from that of the part which it shares with the sets before it."""

    def __init__(self, empty: State, add: Callable[[State, Sequence[int]], State]) -> None:
        self._add, self._nested, self._previous = add, [(set[int](), empty)], set[int]()

    def to(self, attributes: Sequence[int]) -> State:
        wanted = set(attributes)
        while not self._nested[-1][0] <= wanted:
            self._nested.pop()
        held, state = self._nested[-1]
        if shared := wanted & self._previous - held:
            held, state = held | shared, self._add(state, sorted(shared))
            self._nested.append((held, state))
        self._previous = wanted
        return self._add(state, sorted(wanted - held))
