"""Every way to the minimal hitting sets, which small tables would never take by themselves."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta.granules.clauses import ClauseSource, sets
from reducta.reduction.goals import goal_of
from reducta.search.hitting.budget import Budget
from reducta.search.hitting.solver import HittingSets, Pace
from tests.similar_cases import similar_cases
from tests.strategies import nominal_cases

CRAMPED = Pace(lattice=False, first_steps=1, smallest_window=2, lazy_window=2, first_window=2, largest_window=2)


class Reluctant(ClauseSource):
    """Gives its clauses one at a time, until it has been asked so often that it offers them all."""

    def __init__(self, source, patience):
        self.source, self.width, self.patience = source, source.width, patience

    @property
    def seconds(self):
        return math.inf if self.patience > 0 or self.source.seconds == math.inf else 0

    def all(self):
        return self.source.all()

    def missed_by(self, attributes):
        self.patience -= 1
        return self.source.missed_by(attributes)[:1]


def solver_of(table, measure, patience, pace):
    goal = goal_of(table, measure)
    return HittingSets(Reluctant(goal.root.clause_source(goal.measure), patience), pace=pace)


def listed(solver, budget, few_wanted=False):
    return [sets.members(one) for batch in solver.ascending(budget, few_wanted) for one in batch]


@pytest.mark.parametrize("patience", [0, 3, math.inf], ids=["tree", "lazy, then all", "lazy"])
@given(
    case=nominal_cases(most_rows=40, most_columns=7) | nominal_cases(missing="tolerate") | similar_cases(most_rows=25),
    measure=st.sampled_from(["positive", "granularity", "upper"]),
    most=st.integers(0, 7),
    few_wanted=st.booleans(),
)
def test_each_way_agrees_with_exhaustive_search(patience, case, measure, most, few_wanted):
    table, oracle = case
    reducts = [table.indices(reduct) for reduct in oracle.reducts(measure) if len(reduct) <= most]
    budget = Budget.of_size(len(oracle.names), most)
    found = listed(solver_of(table, measure, patience, CRAMPED), budget, few_wanted)
    assert found == sorted(reducts, key=lambda reduct: sum(1 << at for at in reduct))
    tally = solver_of(table, measure, patience, CRAMPED).tally(budget).tolist()
    assert tally == [*(sum(at in reduct for reduct in reducts) for at in range(len(oracle.names))), len(reducts)]
    clauses = solver_of(table, measure, patience, CRAMPED).clauses()
    assert [table.names(sets.members(clause)) for clause in clauses] == reducta.discernibility(table, measure)


@pytest.mark.parametrize(
    ("rows", "width", "values", "most", "patience"), [(200, 20, 4, 20, 0), (12, 135, 2, 3, math.inf)]
)
def test_larger_tables_give_the_same_by_tree_as_by_default(rows, width, values, most, patience):
    rng = np.random.default_rng(0)
    table = reducta.Table(rng.integers(0, values, (rows, width)), rng.integers(0, 2, rows), nominal="all")
    found = listed(solver_of(table, None, patience, Pace(lattice=False)), Budget.of_size(width, most))
    assert len(found) > 100
    assert list(map(table.names, found)) == list(reducta.all_reducts(table, max_size=most))
