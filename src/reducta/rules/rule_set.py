"""Rules in the order in which they are tried, and all that can be done with them."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.io import atomic_path
from reducta.options import require_number
from reducta.phrasing import counted
from reducta.prediction.cells import source_with
from reducta.rules.masks import NO_RULE
from reducta.rules.matcher import Matcher
from reducta.rules.rule import Rule, plain
from reducta.rules.sql import case_expression, select_statement

FORMAT, VERSION = "reducta-rules", 1
BLOCK_OPTIONS = {"every": str, "rows": int, "time": str, "group": list, "max_gap": str, "time_format": str}
"""Those that shape a block whatever its label, and their types in a file."""
MOST_BYTES = 128 << 20


@dataclass(frozen=True, repr=False)
class RuleSet:
    """The first rule that a row meets decides it."""

    rules: tuple[Rule, ...]
    target: str
    """The name of the decision column."""
    default: Any
    """The decision for a row that meets no rule."""
    attributes: tuple[str, ...]
    """What the rules were allowed to ask about."""
    missing: str
    blocks: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The arguments of `to_blocks`, where the command line cut the table from a log."""

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getitem__(self, position: int) -> Rule:
        return self.rules[position]

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'rule')} with {counted(self.conditions, 'condition')}"
        return f"<RuleSet: {size}, predicting {self.target!r}>"

    def __str__(self) -> str:
        lines = (
            f"{rule}  [support {rule.support:,}, confidence {rule.confidence:.3g}, coverage {rule.coverage:.3g}, "
            f"{'certain' if rule.certain else 'possible'}]"
            for rule in self
        )
        return "\n".join((*lines, f"otherwise {self.target} = {self.default}"))

    @property
    def conditions(self) -> int:
        """How many conditions all rules have together."""
        return sum(len(rule.conditions) for rule in self)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that new rows must have."""
        return tuple(dict.fromkeys(condition.variable.column for rule in self for condition in rule.conditions))

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.rules)

    def match(self, data: Any, *, abstain: bool = False, min_confidence: float = 0.0) -> NDArray[np.int32]:
        """For each row, the position of the rule that decides it, or -1. Takes the arguments of `predict`."""
        require_number("min_confidence", min_confidence, most=1)
        through_gaps = self.missing == "tolerate" and not (abstain or min_confidence)
        found = self.matcher.match(source_with(data, self.columns), through_gaps=through_gaps)
        if min_confidence:
            found[np.array([*(rule.confidence < min_confidence for rule in self), False])[found]] = NO_RULE
        return found

    def positions_in(self, classes: Sequence[Any]) -> NDArray[np.intp]:
        """Where each rule's decision is among `classes`, and last the default. Index it with the result of `match`."""
        position_of = {value: position for position, value in enumerate(classes)}
        return np.array([*(position_of[rule.decision] for rule in self), position_of[self.default]])

    def predict(self, data: Any, *, abstain: bool = False, min_confidence: float = 0.0) -> NDArray[Any]:
        """The decision for each row of a frame, array, table or file, which needs only the columns in `columns`.

        Args:
            abstain: Give None, rather than a guess, for a row that meets no rule.
            min_confidence: Abstain, and do so also where the deciding rule has less confidence than this.
        """
        found = self.match(data, abstain=abstain, min_confidence=min_confidence)
        decisions = [*(rule.decision for rule in self), None if abstain or min_confidence else self.default]
        numeric = all(isinstance(decision, int | float) for decision in decisions)
        return np.array(decisions, None if numeric else object).take(found)

    def explain(self, data: Any, *, abstain: bool = False, min_confidence: float = 0.0) -> pl.DataFrame:
        """Each row's `prediction`, with the number (from 1), `confidence` and text of the `rule` behind it."""
        found = self.match(data, abstain=abstain, min_confidence=min_confidence)
        outcomes = pl.DataFrame(
            {
                "prediction": [*(rule.decision for rule in self), None if abstain or min_confidence else self.default],
                "rule": pl.Series([*range(1, len(self) + 1), None], dtype=pl.Int64),
                "confidence": pl.Series([*(rule.confidence for rule in self), None], dtype=pl.Float64),
                "because": pl.Series([*map(str, self), None], dtype=pl.String),
            },
            strict=False,
        )
        return outcomes[found % len(outcomes)]

    def to_sql(self, table: str | None = None, *, abstain: bool = False) -> str:
        """A CASE expression that gives what `predict` does; given a table's name, a SELECT that adds it to each row."""
        default, through_gaps = None if abstain else self.default, self.missing == "tolerate" and not abstain
        expression = case_expression(self.rules, default, through_gaps, table)
        return expression if table is None else select_statement(expression, table)

    def to_dict(self) -> dict[str, Any]:
        """Plain values: what `save` writes."""
        return {
            "format": FORMAT,
            "version": VERSION,
            "decision": self.target,
            "attributes": list(self.attributes),
            "missing": self.missing,
            "default": plain(self.default),
            **({"blocks": dict(self.blocks)} if self.blocks else {}),
            "rules": [rule.to_dict() for rule in self],
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules as JSON for `load_rules`. The file is replaced whole or not at all."""
        text = json.dumps(self.to_dict(), ensure_ascii=False, allow_nan=False, indent=1).encode()
        if len(text) >= MOST_BYTES:
            raise ReductaError(f"These rules take over {MOST_BYTES >> 20} MiB, too much to load again. Prune them.")
        with atomic_path(path) as draft:
            draft.write_bytes(text + b"\n")
