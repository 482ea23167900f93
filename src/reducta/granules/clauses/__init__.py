"""Discernibility clauses: for each pair of rows that must be told apart, the attributes that do it.

`ClauseSource` is all that a search sees. One for rows held elsewhere can be built from the rest: `clauses_between`
compares two parts of a table, given their `Marks`, and `absorb` joins the results.
"""

from reducta.granules.clauses.absorption import absorb
from reducta.granules.clauses.marks import Marks, marks_of
from reducta.granules.clauses.pairs import clauses_between, costs_add_up
from reducta.granules.clauses.sets import Sets
from reducta.granules.clauses.sources import ClauseSource, PairClauses

__all__ = ["ClauseSource", "Marks", "PairClauses", "Sets", "absorb", "clauses_between", "costs_add_up", "marks_of"]
