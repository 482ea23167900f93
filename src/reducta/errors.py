"""The one error that bad input raises, and the checks that word it the same way everywhere."""

from collections.abc import Collection
from difflib import get_close_matches

from reducta.phrasing import listed


class ReductaError(ValueError):
    """Bad input. The message names the culprit and the way out.

    Examples
    --------
    >>> import reducta
    >>> reducta.Bins(1)
    Traceback (most recent call last):
    reducta.errors.ReductaError: The count of Bins must be a whole number of at least 2, not 1.
    """


def unknown_name(what: str, name: object, known: Collection[object]) -> ReductaError:
    """The error for a name that is not among `known`, with the nearest one if any is near."""
    by_folded = {str(candidate).casefold(): candidate for candidate in known}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"Choose from {listed(known)}."
    return ReductaError(f"There is no {what} {name!r}. {hint}")


def require_choice(parameter: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ReductaError(f"{parameter} must be one of {listed(choices)}, not {value!r}.")
