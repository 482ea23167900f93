"""`Fuzzy` against its definition."""

import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reducta
from reducta.measures.builtin import GRADED_POSITIVE
from reducta.prediction.voting import Vote
from tests.fuzzy_oracle import FuzzyOracle
from tests.strategies import subsets

TNORMS = ["lukasiewicz", "minimum", "product"]


def random_cells(rng, kind, rows, missing_share):
    starts = rng.integers(0, rng.choice([1, 3, 8, 1000]), rows)
    cells = {
        "nominal": [f"v{start % 4}" for start in starts],
        "number": (starts * 0.7 + 0.01).tolist(),
        "interval": [(int(start % 9), int(start % 9 + rng.integers(4))) for start in starts],
    }[kind]
    return cells[:1] + [None if rng.random() < missing_share else cell for cell in cells[1:]]


def frame_of(columns):
    def written(cell):
        return f"[{cell[0]},{cell[1]}]" if isinstance(cell, tuple) else cell

    return pl.DataFrame({name: [written(cell) for cell in cells] for name, cells in columns.items()})


@st.composite
def cases(draw, tasks=("classes", "number"), sizes=(1, 2, 7, 30, 30, 140)):
    """Any mix of columns. The largest have several leaves."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, task = rng.choice(sizes), draw(st.sampled_from(tasks))
    kinds = rng.choice(["nominal", "number", "number", "interval"], rng.integers(1, 6))
    share = rng.choice([0, 0, 0.2])
    columns = {f"a{at}": (kind, random_cells(rng, kind, rows, share)) for at, kind in enumerate(kinds)}
    kind = "nominal" if task == "classes" else "number"
    decisions = random_cells(rng, kind, rows, 0)
    relation = float(rng.choice([0.3, 1, 4])), draw(st.sampled_from(TNORMS)), int(rng.choice([1, 1, 3, 50]))
    options = {"numeric": reducta.Fuzzy(*relation), "missing": draw(st.sampled_from(["tolerate", "value"]))}
    frame = frame_of({name: cells for name, (_, cells) in columns.items()})
    table = reducta.Table(frame, np.array(decisions), include=list(columns), task=task, **options)
    return table, FuzzyOracle(columns, (kind, decisions), *relation, options["missing"]), rng


@given(cases(), st.data())
def test_memberships_and_significance(case, data):
    table, oracle, _ = case
    names = data.draw(subsets(oracle.names))
    regions, relation = reducta.approximate(table, names), oracle.relation(names)
    assert regions.positive_membership == pytest.approx(oracle.positive(names), abs=1e-9)
    assert regions.positive.tolist() == np.flatnonzero(oracle.positive(names) > 1 - 1e-10).tolist()
    assert reducta.similar_rows(table, 0, names).tolist() == np.flatnonzero(relation[0] > 1e-10).tolist()
    for decision in regions.classes:
        lower, upper = oracle.approximation(relation, decision)
        assert regions.lower_membership(decision) == pytest.approx(lower, abs=1e-9)
        assert regions.upper_membership(decision) == pytest.approx(upper, abs=1e-9)
    changes = {name: abs(oracle.loss(set(names) ^ {name}) - oracle.loss(names)) for name in oracle.names}
    assert reducta.significance(table, names) == pytest.approx(changes, abs=2e-9)


@given(cases(), st.sampled_from([0, 0, 0.05]), st.data())
def test_searches_core_and_check(case, epsilon, data):
    table, oracle, _ = case
    assert list(reducta.find_reduct(table, epsilon=epsilon).attributes) == oracle.forward(epsilon)
    for search in ("core-first", "backward"):
        found = reducta.find_reduct(table, search=search, epsilon=epsilon)
        assert oracle.is_reduct(found.attributes, epsilon)
        assert (found.measure, found.loss) == ("positive", pytest.approx(oracle.loss(found.attributes), abs=1e-9))
    spare = oracle.redundant(oracle.names, epsilon)
    assert list(reducta.find_core(table, epsilon=epsilon)) == [name for name in oracle.names if name not in spare]
    names = data.draw(subsets(oracle.names))
    check = reducta.check_reduct(table, names, epsilon=epsilon)
    assert (check.is_reduct, check.meets_goal) == (oracle.is_reduct(names, epsilon), oracle.meets(names, epsilon))
    assert bool(check.conflicts) != check.meets_goal
    for pair in check.conflicts:
        assert oracle.relation(names)[pair] > max(oracle.relation(oracle.names)[pair], oracle.agreement[pair])


@settings(max_examples=20)
@given(cases(sizes=(7, 30)))
def test_all_reducts_and_the_shortest(case):
    table, oracle, _ = case
    assert sorted(reducta.all_reducts(table)) == sorted(oracle.reducts())
    assert len(reducta.shortest_reduct(table).attributes) == min(map(len, oracle.reducts()))


@settings(max_examples=25)
@given(cases(tasks=("classes",), sizes=(7, 30, 30, 200)))
def test_fuzzy_rough_nearest_neighbours(case):
    table, oracle, rng = case
    new = {name: random_cells(rng, kind, 9, 0.2) for name, (kind, _) in oracle.columns.items()}
    scores = oracle.scores(new, table.decision.values)
    shares = pickle.loads(pickle.dumps(Vote(table, table.attributes))).shares(frame_of(new)).by_row()
    assert shares == pytest.approx(scores / scores.sum(axis=1, keepdims=True), abs=1e-8)


def test_the_classifier_follows_the_nearest_rows():
    x = np.random.default_rng(0).normal(size=(400, 2))
    y = np.where(x[:, 0] * x[:, 1] > 0, "same", "other")
    model = reducta.SimilarityClassifier(numeric=reducta.Fuzzy(neighbours=5)).fit(x[:300], y[:300])
    assert model.score(x[300:], y[300:]) > 0.85


@pytest.mark.parametrize("tnorm", TNORMS)
def test_a_tall_table_gives_the_same_totals_however_they_are_found(tnorm):
    """Tall enough that the first candidates each get a tree of their own, and later ones share one."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(9000, 4))
    y, order = rng.integers(0, 3, len(x)), rng.permutation(len(x))
    table, shuffled = (
        reducta.Table(x[rows], y[rows], numeric=reducta.Fuzzy(1, tnorm)) for rows in (slice(None), order)
    )
    for chosen in ([], [0], [0, 1]):
        rest = list(range(len(chosen), 4))
        alone = [shuffled.granules().refine([*chosen, one]).total(GRADED_POSITIVE) for one in rest]
        assert table.granules().refine(chosen).totals(rest, GRADED_POSITIVE).tolist() == alone
    each = np.maximum(0, 1 - abs(x[:50, None] - x) / x.std(axis=0))
    degrees = {"lukasiewicz": np.maximum(each.sum(2) - 3, 0), "minimum": each.min(2), "product": each.prod(2)}[tnorm]
    expected = 1 - (degrees * (y[:50, None] != y)).max(axis=1)
    assert reducta.approximate(table).positive_membership[:50] == pytest.approx(expected, abs=1e-9)


@pytest.fixture
def fish():
    x = np.random.default_rng(2).normal(size=(60, 4))
    return pl.DataFrame(x.round(2), schema=list("abcd")).with_columns(kind=pl.col("a") + pl.col("b") > 0)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda table: reducta.find_reduct(table, "entropy"), "no meaning"),
        (lambda table: reducta.find_reduct(table, rank="upper"), "no meaning"),
        (lambda table: reducta.find_reduct(table, reducta.Precision(0.9)), "no meaning"),
        (lambda table: reducta.find_reduct(table, epsilon="auto"), "no meaning"),
        (lambda table: reducta.approximate(table, beta=0.9), "no meaning"),
        (lambda table: reducta.approximate(table).membership(True), "lower_membership"),
        (lambda table: reducta.dependency(table, "a", "b"), "Fuzzy"),
        (lambda table: reducta.local_reducts(table, 0), "Fuzzy"),
        (lambda table: table.send_to(object()), "one process"),
        (reducta.quantities, "Fuzzy"),
        (reducta.discernibility_matrix, "Fuzzy"),
        (reducta.bireducts, "Fuzzy"),
        (lambda _: reducta.Fuzzy(0), "above 0"),
        (lambda _: reducta.Fuzzy(tnorm="min"), "minimum"),
        (lambda _: reducta.Fuzzy(neighbours=0), "at least 1"),
    ],
)
def test_what_has_no_meaning_is_refused(fish, work, message):
    with pytest.raises(reducta.ReductaError, match=message):
        work(reducta.Table(fish, numeric=reducta.Fuzzy()))


def test_commands(fish, command, tmp_path):
    fish.write_csv(file := tmp_path / "fish.csv")
    table = reducta.Table(fish, numeric=reducta.Fuzzy(0.5, "minimum", 3))
    flags = "--fuzzy", 0.5, "--tnorm", "minimum", "--neighbours", 3
    assert command("reduce", file, *flags, "--json").json["attributes"] == list(reducta.find_reduct(table).attributes)
    memberships = command("regions", file, *flags, "--attributes", "a", "--json").json["positive_membership"]
    assert memberships == reducta.approximate(table, "a").positive_membership.tolist()
    for name in ("reduce", "regions", "inspect", "reducts"):
        assert command(name, file, *flags).status == command(name, file, *flags, "-d", "a").status == 0
    assert command("reduce", file, *flags, "--report", tmp_path / "page.html").status == 0
    assert "only with --fuzzy" in command("reduce", file, "--tnorm", "product").err
    assert "not both" in command("reduce", file, "--fuzzy", 1, "--radius", 1).err
    assert "one process" in command("reduce", file, "--fuzzy", 1, "--engine", "dask").err
