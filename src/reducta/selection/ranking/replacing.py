"""Which attributes can stand in for which."""

from collections.abc import Sequence

import numpy as np

from reducta.runtime.threads import map_spans
from reducta.selection.ranking.views import View
from reducta.selection.sample import Sample

_LEAST_SHARED = 0.25  # of quartiles, as at a correlation of about 0.8
_LEAST_KEPT = 0.7
_MOST_PARTNERS = 32


def replacements(sample: Sample, attributes: Sequence[int]) -> dict[int, list[int]]:
    """For each attribute, the others that follow it closely and tell nearly as much of the decision in its place.

    Its place is alone or beside one of the first `attributes`: wherever it tells most. The closest comes first.
    """
    if not attributes:
        return {}
    lines, coarse, fine = sample.coordinates(attributes).tolist(), View(sample, 4).sets, View(sample).sets
    places = coarse.given([coarse.nothing, *lines[:_MOST_PARTNERS]]), fine.given([fine.nothing])
    told = np.concatenate([one.g - one.freedom for one in places])
    surest = (told / np.sqrt(np.concatenate([one.g + one.freedom for one in places]))).argmax(axis=0)

    def of_lines(start: int, stop: int) -> list[list[int]]:
        found = []
        for line in lines[start:stop]:
            shared, there = coarse.given([line]).shared[0], told[surest[line]]
            fits = np.flatnonzero((shared >= _LEAST_SHARED) & (there >= _LEAST_KEPT * there[line]))
            found.append(sample.owners[fits[np.argsort(-shared[fits].round(9), kind="stable")]].tolist())
        return found

    by_line = [one for span in map_spans(of_lines, len(lines), len(lines) * coarse.work) for one in span]
    result: dict[int, list[int]] = {}
    for owner, others in zip(sample.owners[lines].tolist(), by_line, strict=True):
        # An interval has two lines, and its stand-in must do for both.
        result[owner] = [one for one in dict.fromkeys(others) if one != owner and one in result.get(owner, [one])]
    return result
