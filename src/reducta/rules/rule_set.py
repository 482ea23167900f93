"""Rules in the order in which they are tried, and all that can be done with them."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.io import Recipe, atomic_path
from reducta.notices import Notice, of_kind
from reducta.options import require_number
from reducta.phrasing import amount, counted, numeral
from reducta.prediction.cells import source_with
from reducta.prediction.shares import Shares
from reducta.reduction.results import Reduct
from reducta.rules.masks import NO_RULE, Floats
from reducta.rules.matcher import Matcher
from reducta.rules.rule import Rule, plain
from reducta.rules.scoring import score
from reducta.rules.sql import Query

FORMAT, VERSION = "reducta-rules", 2
BLOCK_OPTIONS = {"every": str, "rows": int, "time": str, "group": list, "max_gap": str, "time_format": str}
"""Those that shape a block whatever its label, and their types in a file."""
MOST_BYTES = 128 << 20


@dataclass(frozen=True, repr=False)
class RuleSet:
    """A decision list: the first rule that a row meets decides it. It is a sequence of `Rule`.

    `induce_rules` and `load_rules` make one.

    Attributes
    ----------
    rules : tuple of Rule
    target : str
        The name of the decision column.
    default : object
        The decision for a row that meets no rule.
    attributes : tuple of str
        What the rules were allowed to ask about.
    columns : tuple of str
        The columns that new rows must have.
    classes : tuple
        In the order of the columns of `predict_proba`. Empty for a numeric decision.
    reduct : Reduct or None
        How the attributes were chosen. None if they were given, and for loaded rules.
    notices, cautions : tuple of str
        What was done to the table that its user may not expect, and what could make the rules mislead. Not saved.

    Examples
    --------
    >>> import reducta
    >>> reducta.induce_rules(reducta.read("examples/pumps.csv"))
    <RuleSet: 5 rules with 11 conditions, predicting 'state'>
    """

    rules: tuple[Rule, ...]
    target: str
    default: Any
    attributes: tuple[str, ...]
    missing: str
    blocks: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The arguments of `to_blocks`, where the command line cut the table from a log."""
    classes: tuple[Any, ...] = ()
    priors: tuple[float, ...] = ()
    """Each class's share of the table."""
    default_shares: tuple[float, ...] = ()
    """Each class's share of the rows that met no rule."""
    partial_matching: bool = True
    """Whether a row that meets no rule may take one despite its missing values. Not so where the default does better,
    or stands for rules that were left out."""
    recipe: Recipe | None = None
    """How the training rows were read. Files of version 1 have none."""
    reduct: Reduct | None = field(default=None, compare=False)
    notices: tuple[Notice, ...] = field(default=(), compare=False)
    inputs: tuple[Path, ...] = field(default=(), compare=False)
    """The files that the table was read from, which `save` must not replace."""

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
        def figures(rule: Rule) -> str:
            if rule.confidence is None:
                return f"error {amount(rule.error or 0)}"
            kind = "certain" if rule.certain else "possible"
            return f"confidence {min(rule.confidence, 0.999):.3f}, coverage {rule.coverage:.3g}, {kind}"

        lines = (f"{rule}  [support {rule.support:,}, {figures(rule)}]" for rule in self)
        return "\n".join((*lines, f"otherwise {self.otherwise}"))

    @property
    def otherwise(self) -> str:
        return f"{self.target} = {numeral(self.default) if type(self.default) is float else self.default}"

    @property
    def cautions(self) -> tuple[str, ...]:
        return tuple(one for one in self.reduct.cautions if one not in self.notices) if self.reduct else ()

    @property
    def basis(self) -> str:
        """What the figures of the rules were counted on."""
        return "the sample" if of_kind("sample", self.notices) else "this table"

    @property
    def conditions(self) -> int:
        """How many conditions all rules have together."""
        return sum(len(rule.conditions) for rule in self)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.variable.column for rule in self for condition in rule.conditions))

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.rules)

    def _matches_partially(self, abstain: bool) -> bool:
        return self.partial_matching and self.missing == "tolerate" and not abstain

    def _match(self, data: Any, abstain: bool) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        return self.matcher.match(
            source_with(data, self.columns, self.recipe), partially=self._matches_partially(abstain)
        )

    def _require_classes(self, what: str) -> None:
        if not self.classes:
            raise ReductaError(f"These rules predict a number, {self.target!r}, so {what} does not apply. Use predict.")

    def match(self, data: Any, *, abstain: bool = False, min_confidence: float = 0.0) -> NDArray[np.int32]:
        """For each row, the position of the rule that decides it, or -1.

        Parameters
        ----------
        data, abstain, min_confidence
            As for `predict`.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> import reducta
        >>> rules = reducta.induce_rules(reducta.read("examples/pumps.csv"))
        >>> rules.match({"seal": ["leaking", "cracked"], "vibration_mms": [2, 2], "bearing_c": [65, 65]}).tolist()
        [1, -1]
        """
        require_number("min_confidence", min_confidence, most=1)
        if min_confidence:
            self._require_classes("min_confidence")
        found, _ = self._match(data, abstain or min_confidence > 0)
        if min_confidence:
            found[np.array([*(rule.confidence for rule in self), 0])[found] < min_confidence] = NO_RULE
        return found

    def predict(self, data: Any, *, abstain: bool = False, min_confidence: float = 0.0) -> NDArray[Any]:
        """The decision for each row.

        Parameters
        ----------
        data : frame, dict of columns, array, Table or path
            It needs only the `columns`. They are read as the training rows were.
        abstain : bool, default False
            Give None (NaN for a number), rather than a guess, for a row that meets no rule.
        min_confidence : float, default 0
            Abstain, and do so also where the deciding rule has less confidence than this.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> import reducta
        >>> rules = reducta.induce_rules(reducta.read("examples/pumps.csv"))
        >>> new = {"seal": ["leaking", "cracked"], "vibration_mms": [2, 2], "bearing_c": [65, 65]}
        >>> rules.predict(new).tolist(), rules.predict(new, abstain=True).tolist()
        (['fault', 'good'], ['fault', None])
        """
        found = self.match(data, abstain=abstain, min_confidence=min_confidence)
        decisions = [*(rule.decision for rule in self), None if abstain or min_confidence else self.default]
        numeric = all(isinstance(decision, int | float) for decision in decisions)
        return np.array(decisions, np.float64 if self.is_numeric else None if numeric else object).take(found)

    @property
    def is_numeric(self) -> bool:
        return bool(self.rules) and self.rules[0].error is not None

    def predict_proba(self, data: Any) -> Floats:
        """For each row, the probability of each of the `classes`. The likeliest is what `predict` gives.

        Parameters
        ----------
        data
            As for `predict`.

        Returns
        -------
        numpy.ndarray
            The deciding rule's class gets its confidence. The others share the rest as its wrong rows did.

        Examples
        --------
        >>> import reducta
        >>> rules = reducta.induce_rules(reducta.read("examples/pumps.csv"))
        >>> shares = rules.predict_proba({"seal": ["leaking"], "vibration_mms": [2], "bearing_c": [65]})
        >>> rules.classes, shares.round(1).tolist()
        (('fault', 'good', 'worn'), [[1.0, 0.0, 0.0]])
        """
        self._require_classes("predict_proba")
        return self.shares(data).by_row()

    def shares(self, data: Any) -> Shares:
        """What `predict_proba` gives, with one line for all rows that one rule decides."""
        found, partial = self._match(data, abstain=False)
        # A rule that is met only as far as the row is known gets a line of its own: half way back to the priors.
        found[partial[found[partial] != NO_RULE]] += len(self)
        found[found == NO_RULE] = 2 * len(self)
        used = np.bincount(found, minlength=1) > 0
        shares = np.array([self._shares(line) for line in np.flatnonzero(used).tolist()]).reshape(-1, len(self.classes))
        return Shares(shares, (used.cumsum() - 1).take(found))

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        """Where each rule's decision is among the classes, and last the default. Index it by what `match` gives."""
        position_of = {value: position for position, value in enumerate(self.classes)}
        return np.array([position_of[one] for one in (*(rule.decision for rule in self), self.default)])

    def _shares(self, line: int) -> Floats:
        if line == 2 * len(self):
            own, shares = self.labels[-1], np.array(self.default_shares)
        else:
            rule, shares = self.rules[line % len(self)], np.array(self.priors)
            own, confidence = self.labels[line % len(self)], rule.confidence or 0.0
            shares[own] = 0
            shares /= shares.sum() or 1
            for rival, weight in rule.rivals:
                shares[rival] += weight
            shares *= (1 - confidence) / (shares.sum() or 1)
            shares[own] = confidence
            shares = shares if line < len(self) else (shares + self.priors) / 2
        shares[own] = max(shares[own], np.delete(shares, own).max(initial=1e-9) * 1.001)
        return shares / shares.sum()

    def explain(self, data: Any, *, abstain: bool = False, min_confidence: float = 0.0) -> pl.DataFrame:
        """Each row's prediction, with the rule behind it.

        Parameters
        ----------
        data, abstain, min_confidence
            As for `predict`.

        Returns
        -------
        polars.DataFrame
            `prediction`, the number of the `rule` (from 1), its `confidence` (`error` for a number), and its text,
            `because`.

        Examples
        --------
        >>> import reducta
        >>> rules = reducta.induce_rules(reducta.read("examples/pumps.csv"))
        >>> rules.explain({"seal": ["leaking"], "vibration_mms": [2], "bearing_c": [65]})["because"].item()
        'if seal = leaking then state = fault'
        """
        found = self.match(data, abstain=abstain, min_confidence=min_confidence)
        figure = "error" if self.is_numeric else "confidence"
        outcomes = pl.DataFrame(
            {
                "prediction": [*(rule.decision for rule in self), None if abstain or min_confidence else self.default],
                "rule": pl.Series([*range(1, len(self) + 1), None], dtype=pl.Int64),
                figure: pl.Series([*(getattr(rule, figure) for rule in self), None], dtype=pl.Float64),
                "because": pl.Series([*map(str, self), None], dtype=pl.String),
            },
            strict=False,
        )
        return outcomes[found % len(outcomes)]

    def score(self, data: Any, *, abstain: bool = False, min_confidence: float = 0.0) -> dict[str, Any]:
        """How well the rules predict rows that also hold the decision column.

        Parameters
        ----------
        data, abstain, min_confidence
            As for `predict`.

        Returns
        -------
        dict
            The number of `rows` that have both a decision and a prediction. If there are any, their `accuracy`,
            `balanced_accuracy` and each class's `recall`; for a number, `r2` and the mean absolute error, `mae`.

        Examples
        --------
        >>> import reducta
        >>> reducta.induce_rules(reducta.read("examples/pumps.csv")).score("examples/pumps.csv")["accuracy"]
        1.0
        """
        source = source_with(data, (*self.columns, self.target))
        found = self.match(source, abstain=abstain, min_confidence=min_confidence)
        return score(self, source, found, abstain or min_confidence > 0)

    def to_sql(self, table: str | None = None, *, abstain: bool = False, dialect: str | None = None) -> str:
        """SQL that gives what `predict` does.

        Parameters
        ----------
        table : str, optional
            A table's name, for a SELECT that adds the prediction to each of its rows. Without it, a CASE expression.
        abstain : bool, default False
            Give NULL for a row that meets no rule.
        dialect : {"sqlite", "duckdb", "postgresql", "mysql"}, optional
            By default SQL that the first three all take.

        Returns
        -------
        str

        Examples
        --------
        >>> import reducta
        >>> print(reducta.induce_rules(reducta.read("examples/pumps.csv"), max_rules=1).to_sql())
        CASE
          WHEN "seal" IN ('leaking') THEN 'fault'
          ELSE 'good'
        END
        """
        query = Query(self.rules, self.recipe, table, dialect)
        return query.text(None if abstain else self.default, self._matches_partially(abstain))

    def to_dict(self) -> dict[str, Any]:
        """Plain values: what `save` writes."""
        shares = {"priors": list(self.priors), "default_shares": list(self.default_shares)}
        return {
            "format": FORMAT,
            "version": VERSION,
            "decision": self.target,
            "task": "number" if self.is_numeric else "classes",
            "attributes": list(self.attributes),
            "missing": self.missing,
            "partial_matching": self.partial_matching,
            "default": plain(self.default),
            **({} if self.is_numeric else {"classes": list(map(plain, self.classes)), **shares}),
            **({"blocks": dict(self.blocks)} if self.blocks else {}),
            **({"recipe": self.recipe.to_dict()} if self.recipe else {}),
            "rules": [rule.to_dict() for rule in self],
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules as JSON for `load_rules`, which has an example.

        Parameters
        ----------
        path : str or path
            The file is replaced whole or not at all. It must not be one that the table was read from.
        """
        text = json.dumps(self.to_dict(), ensure_ascii=False, allow_nan=False, indent=1).encode()
        if len(text) >= MOST_BYTES:
            raise ReductaError(f"These rules take over {MOST_BYTES >> 20} MiB, too much to load again. Prune them.")
        with atomic_path(path, self.inputs) as draft:
            draft.write_bytes(text + b"\n")
