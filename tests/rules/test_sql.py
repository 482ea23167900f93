"""SQL against `predict`, on SQLite and DuckDB; and on a PostgreSQL or MySQL server if its socket is named."""

import math
import os
import sqlite3
from contextlib import closing
from datetime import date, datetime, time, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reducta
from reducta import ReductaError, Table, induce_rules
from reducta.rules import Condition, Rule, RuleSet, Variable
from tests.rules.cases import cases

SOCKETS = {name: os.environ.get(f"REDUCTA_{name.upper()}_SOCKET") for name in ("postgresql", "mysql")}
TYPES = {pl.String: "TEXT", pl.Int64: "BIGINT", pl.Float64: "DOUBLE PRECISION", pl.Boolean: "BOOLEAN", pl.Date: "DATE"}


def connect(engine):
    if engine == "postgresql":
        return pytest.importorskip("pg8000").connect("reducta", unix_sock=SOCKETS[engine], database="postgres")
    if engine == "mysql":
        return pytest.importorskip("pymysql").connect(user="root", unix_socket=SOCKETS[engine], database="reducta")
    return sqlite3.connect(":memory:") if engine == "sqlite" else duckdb.connect()


class Database:
    def __init__(self, engine):
        self.engine = engine
        self.dialects = [engine] if engine == "mysql" else [engine, None]

    def run(self, query, frame, table="t", setup=()):
        engine = self.engine
        mark, place = "`" if engine == "mysql" else '"', "%s" if engine in SOCKETS else "?"
        stamp = "DATETIME" if engine == "mysql" else "TIMESTAMP"
        types = TYPES | {pl.Float32: "FLOAT4", pl.Time: "TIME", pl.Datetime("us"): stamp}
        types[pl.Datetime("us", "UTC")] = stamp if engine == "mysql" else "TIMESTAMPTZ"
        table, *names = (mark + name.replace(mark, 2 * mark) + mark for name in (table, *frame.columns))
        columns = ", ".join(f"{name} {types[dtype]}" for name, dtype in zip(names, frame.dtypes, strict=True))
        rows = frame.rows()
        if engine == "sqlite":
            rows = [[str(cell) if isinstance(cell, date | time) else cell for cell in row] for row in rows]
        with closing(connect(engine)) as connection:
            cursor = connection.cursor()
            for statement in (*setup, f"CREATE TEMPORARY TABLE {table} ({columns})"):
                cursor.execute(statement)
            row = f"({', '.join([place] * frame.width)})"
            cursor.execute(
                f"INSERT INTO {table} VALUES {', '.join([row] * len(rows))}", [x for one in rows for x in one]
            )
            cursor.execute(query.replace("SELECT *,", "SELECT", 1))
            return [row[-1] for row in cursor.fetchall()]

    def agrees(self, rules, frame, table="t", abstain=False):
        """What both predict."""
        expected = rules.explain(frame, abstain=abstain)["prediction"].to_list()
        for dialect in self.dialects:
            found = self.run(rules.to_sql(table, abstain=abstain, dialect=dialect), frame, table)
            assert [float(one) if rules.is_numeric and one is not None else one for one in found] == expected
        return expected


@pytest.fixture(params=["sqlite", "duckdb", *(name for name, socket in SOCKETS.items() if socket)], scope="module")
def database(request):
    return Database(request.param)


def exact(data, **options):
    table = Table(data, **options)
    return induce_rules(table, table.attributes, prune=False)


@settings(max_examples=10)
@given(cases(), st.sampled_from([{}, {"prune": False}, {"max_rules": 2}]), st.booleans())
def test_sql_predicts_what_python_does(database, case, options, abstain):
    _, table, new = case
    database.agrees(induce_rules(table, table.attributes, **options), new, abstain=abstain)


def test_a_numeric_decision(database):
    frame = pl.from_numpy(np.random.default_rng(0).normal(size=(300, 2)) * 1e-7, ["a", "b"])
    rules = induce_rules(Table(frame, frame["a"] * 1e9 + frame["b"] * 3e8), ["a", "b"])
    assert len(set(database.agrees(rules, frame))) > 10


def test_spellings_stay_apart(database):
    values = ["Aa", "aa", "e", "é", "ss", "ß", "2.1", "2.10", "01", "1", "😀", "😁"]
    frame = pl.DataFrame({"code": values * 2, "d": values[::-1] * 2})
    assert database.agrees(exact(frame, nominal="all"), frame.drop("d")) == frame["d"].to_list()


def test_hostile_names_and_values_stay_text(database):
    values = ["it's", "'); DROP TABLE t; --", 'a"b', "back\\", "\\'; --", "two\nlines", "温度", "%s", "NULL'"]
    name, table = 'x"` OR 1=1; --', 'my "table`; --'
    frame = pl.DataFrame({name: values * 2, "select": values[::-1] * 2})
    assert database.agrees(exact(frame), frame.drop("select"), table) == frame["select"].to_list()


def test_a_nominal_infinity(database, tmp_path):
    frame = pl.DataFrame({"x": [math.inf, -math.inf, 0.1, 2.0] * 2, "d": list("abcd") * 2})
    exact(frame, nominal="all").save(tmp_path / "rules.json")
    frame = frame.filter(pl.col("x").is_finite()) if database.engine == "mysql" else frame  # which has none
    for rules in (exact(frame, nominal="all"), reducta.load_rules(tmp_path / "rules.json")):
        assert database.agrees(rules, frame.drop("d")) == frame["d"].to_list()


def test_single_precision_at_a_cut_and_nan(database):
    rules = exact({"x": [0.0, 0.2] * 20 + [-0.5, 0.7], "d": ["low", "high"] * 21})
    assert "x <= 0.1" in str(rules)
    new = pl.DataFrame({"x": [0.1, 0.09, None if database.engine == "mysql" else math.nan]}, {"x": pl.Float32})
    assert database.agrees(rules, new, abstain=True) == ["high", "low", None]


@pytest.mark.parametrize("values", [6, 40])
@pytest.mark.parametrize(
    "moment",
    [
        lambda step: date(2024, 1, 1) + timedelta(step),
        lambda step: datetime(2024, 1, 1) + timedelta(minutes=20 * step),
        lambda step: time(step // 3, step),
    ],
)
def test_times(database, moment, values):
    frame = pl.DataFrame({"at": [moment(step) for step in range(values)] * 2})
    late = [step >= values / 2 for step in range(values)] * 2
    assert database.agrees(exact(frame, decision=late, include="at"), frame) == late


@pytest.mark.parametrize("nominal", [(), "all"])
def test_times_with_a_zone_in_a_session_of_another(database, nominal):
    if database.engine == "mysql":
        pytest.skip("its DATETIME has no zone")
    frame = pl.DataFrame({"at": [datetime(2024, 1, 1, hour) for hour in range(24)] * 2})
    frame, late = frame.with_columns(pl.col("at").dt.replace_time_zone("UTC")), [hour > 11 for hour in range(24)] * 2
    query = exact(frame, decision=late, include="at", nominal=nominal).to_sql("t", dialect=database.engine)
    assert database.run(query, frame, setup=["SET TimeZone = 'Asia/Tokyo'"] * (database.engine != "sqlite")) == late


def test_intervals_as_they_are_written(database):
    ends = np.arange(30)
    rules = exact({"span": [f"[{end % 6},{6 + end // 6}]" for end in ends], "d": (ends % 6 > 2) + 2 * (ends > 17)})
    new = pl.DataFrame({"span": ["[1,7]", "[ 4 ; 7 ]", "[-1e1, 1.0E+1]", "[4.,10]", "10", "2", None]})
    assert database.agrees(rules, new, abstain=True) == [0, 1, 2, 3, 3, 0, None]


def test_the_recipe_reaches_the_query(database, tmp_path):
    rows = ["Pump,1.5,a", "pump,2.5,a", "Éolienne,1.5,b", "éolienne,2.5,b", "fan,1.5,c", "fan,2.5,d"]
    (tmp_path / "old.csv").write_text("\n".join(["kind,level,d", *rows * 2]), "utf-8")
    rules = induce_rules(reducta.read(tmp_path / "old.csv", case="fold", gaps=[-999, "unset"]))
    new = pl.DataFrame({"kind": ["PUMP", "ÉOLIENNE", "Fan", "fan", "unset"], "level": [1.5, 1.5, 1.5, -999, 1.5]})
    assert database.agrees(rules, new, abstain=True) == ["a", "b", "c", None, None]
    database.agrees(rules, new)


def test_thousands_of_rules_and_of_conditions():
    database, frame = Database("sqlite"), pl.from_numpy(np.random.default_rng(0).integers(0, 6, (6000, 8)))
    rules = exact(frame)
    assert len(rules) > 2500
    database.agrees(rules, frame[:100])

    wide = pl.from_numpy(np.tri(3, 1500, 1498))
    long = Rule(tuple(Condition(Variable(name, "number"), above=0.5) for name in wide.columns), "d", 1, 1, 1, 1, True)
    assert database.agrees(RuleSet((long,), "d", 0, (), "tolerate"), wide) == [0, 1, 1]


def test_what_sql_cannot_say_is_refused():
    rules = exact({"a": ["x\0y", "z"], "d": [0, 1]})
    with pytest.raises(ReductaError, match="NUL"):
        rules.to_sql()
    with pytest.raises(ReductaError, match="postgresql"):
        rules.to_sql(dialect="postgres")
