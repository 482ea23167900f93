"""Options that several commands share, declared once as dataclasses."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reducta
from reducta.cli.console import notify
from reducta.cli.option import option
from reducta.cli.read_flags import ReadFlags
from reducta.errors import ReductaError

if TYPE_CHECKING:
    from reducta.table import Table

File = Annotated[str, typer.Argument(metavar="FILE", help="The table: a path or a glob.", show_default=False)]
Decision = Annotated[
    str | None,
    option(
        "Table",
        "Decision column or columns, by name or position. Default: the last.",
        "-d",
        "--decision",
        metavar="COL",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Attributes = Annotated[list[str] | None, typer.Option(metavar="A,B", help="The attributes to use.", show_default=False)]

_CRISP = ("bins", "radius", "overlap", "dominance")
_until_command_ends: ContextVar[ExitStack] = ContextVar("until_command_ends")


def split_names(values: list[str] | None, known: Any = ()) -> list[str]:
    """Names from repeated or comma-separated options. A known name that holds a comma is not split."""
    parts = ([value] if value in known else [part.strip() for part in value.split(",")] for value in values or ())
    return [name for names in parts for name in names if name]


@dataclass(frozen=True)
class TableFlags:
    reading: ReadFlags
    decision: Decision = None
    no_decision: Annotated[bool, option("Table", "Treat every column as a condition.", "--no-decision")] = False
    ignore: Annotated[list[str] | None, option("Table", "Columns to leave out.", metavar="A,B")] = None
    include: Annotated[
        list[str] | None, option("Table", "Columns to use although they look like identifiers.", metavar="A,B")
    ] = None
    nominal: Annotated[
        list[str] | None, option("Table", "Columns to compare by equality, or 'all'.", metavar="A,B")
    ] = None
    missing: Annotated[
        str, option("Table", "A missing value matches anything (default), or is a value.", metavar="tolerate|value")
    ] = "tolerate"
    bins: Annotated[
        str | None, option("Table", "How to cut numbers: mdl (default), 4, 4:quantile or 10:width.", metavar="HOW")
    ] = None
    radius: Annotated[float | None, option("Table", "Compare numbers within this many standard deviations.")] = None
    fuzzy: Annotated[
        float | None,
        option("Table", "Grade similarity, down to 0 at this many standard deviations. Try 1.", metavar="RADIUS"),
    ] = None
    tnorm: Annotated[
        str | None, option("Table", "With --fuzzy: lukasiewicz (default), minimum or product.", metavar="NAME")
    ] = None
    neighbours: Annotated[
        int | None, option("Table", "With --fuzzy: average over so many nearest rows. Default: 1.")
    ] = None
    overlap: Annotated[float | None, option("Table", "Intervals match above this overlap. Default: 0.2.")] = None
    dominance: Annotated[float | None, option("Table", "Intervals match within this dominance distance.")] = None
    pair_adjacent: Annotated[
        bool, option("Table", "Each two neighbouring numeric columns are an interval.", "--pair-adjacent")
    ] = False
    task: Annotated[
        str | None, option("Table", "What the decision is. Default: guessed.", metavar="classes|number")
    ] = None
    decision_bins: Annotated[
        str | None, option("Table", "Cut a numeric decision into classes: 4 or 4:width.", metavar="HOW")
    ] = None
    weights: Annotated[str | None, option("Table", "A column of row weights, or 'balanced'.", metavar="COL")] = None
    threads: Annotated[int | None, option("Running", "Threads to use. Default: one per core.")] = None
    engine: Annotated[
        str | None, option("Running", "Start a local Dask cluster, or join one.", metavar="dask|tcp://HOST:PORT")
    ] = None

    @functools.cached_property
    def client(self) -> Any:
        """The Dask client that --engine asks for, or None. It is closed when the command ends."""
        from reducta.backends.cluster.engine import connect

        if self.threads is not None:
            reducta.set_threads(self.threads)
        return _until_command_ends.get().enter_context(connect(self.engine))

    def options(self, names: list[str]) -> dict[str, Any]:
        """The arguments of `Table` for a file with these columns."""
        for first, second in (("bins", "radius"), ("overlap", "dominance"), *(("fuzzy", one) for one in _CRISP)):
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise ReductaError(f"Give --{first} or --{second}, not both.")
        if self.fuzzy is not None and self.engine:
            raise ReductaError("--fuzzy runs in one process only. Leave out --engine, or use --radius or --bins.")
        if self.no_decision and self.decision is not None:
            raise ReductaError("Give --decision or --no-decision, not both.")
        overlap = reducta.Overlap() if self.overlap is None else reducta.Overlap(self.overlap)
        return {
            "decision": None if self.no_decision else _decision(self.decision, names),
            "ignore": split_names(self.ignore, names),
            "include": split_names(self.include, names),
            "nominal": "all" if self.nominal == ["all"] else split_names(self.nominal, names),
            "missing": self.missing,
            "numeric": self._numeric(),
            "intervals": overlap if self.dominance is None else reducta.Dominance(self.dominance),
            "pair_adjacent": self.pair_adjacent,
            "task": self.task,
            "decision_bins": None if self.decision_bins is None else _bins(self.decision_bins),
            "weights": self.weights,
        }

    def _numeric(self) -> Any:
        grading: dict[str, Any] = {
            name: value for name in ("tnorm", "neighbours") if (value := getattr(self, name)) is not None
        }
        if self.fuzzy is not None:
            return reducta.Fuzzy(self.fuzzy, **grading)
        if grading:
            raise ReductaError(f"--{next(iter(grading))} goes only with --fuzzy.")
        return _bins(self.bins or "mdl") if self.radius is None else reducta.Radius(self.radius)

    def open(self, file: str, *, may_sample: bool = False) -> "Table":
        """Read the table and pass on its notices. A job that `may_sample` gets a sample of large Parquet files."""
        from reducta.io import read_source
        from reducta.io.sampling import large_parquet
        from reducta.io.stored import is_pipe

        self.options([])  # a bad option is reported before a long read
        reading = self.reading.options()
        if may_sample and self.client is None and (large := large_parquet(file, reading)):
            table = reducta.read(file, sample=large.sample, **self.options(large.names), **vars(reading))
        elif self.client is None or is_pipe(file):
            source = read_source(file, reading)
            table = reducta.Table(source, engine=self.client, **self.options(source.names))
        else:
            from reducta.backends.cluster.files import column_names

            ambiguous = "," in "".join(
                [self.decision or "", *(self.ignore or ()), *(self.include or ()), *(self.nominal or ())]
            )
            names = column_names(self.client, file, reading) if ambiguous else []
            table = reducta.read(file, engine=self.client, **self.options(names), **vars(reading))
        notify(table.notices)
        return table


def _decision(text: str | None, names: list[str]) -> Any:
    """With no `names` to tell by, a comma is part of the name."""
    if text is None:
        return -1
    parts = split_names([text], names)
    return parts if names and len(parts) > 1 else text


def _bins(text: str) -> "reducta.Bins":
    count, _, method = text.replace(",", ":").partition(":")
    if count.isdecimal():
        return reducta.Bins(int(count), method)
    if text != "mdl":
        raise ReductaError(f"--bins takes mdl, a count such as 4, or 4:quantile or 10:width, not {text!r}.")
    return reducta.Bins()


@dataclass(frozen=True)
class GoalFlags:
    measure: Annotated[
        str | None, option("Goal", "entropy, positive, granularity, upper or majority.", metavar="NAME")
    ] = None
    beta: Annotated[
        float | None, option("Goal", "Variable precision: this share of similar rows decides a row.", metavar="SHARE")
    ] = None
    epsilon: Annotated[
        str | None, option("Goal", "The loss to accept, in the measure's unit (default 0), or 'auto'.", metavar="LOSS")
    ] = None
    keep: Annotated[list[str] | None, option("Goal", "Attributes to force in.", metavar="A,B")] = None

    def arguments(self, names: Collection[str]) -> dict[str, Any]:
        """Only those that were given, as some defaults depend on that."""
        if self.beta is not None and self.measure is not None:
            raise ReductaError("--beta chooses the measure of variable precision. Give it or --measure, not both.")
        try:
            epsilon = self.epsilon if self.epsilon in (None, "auto") else float(str(self.epsilon))
        except ValueError:
            raise ReductaError(f"--epsilon takes a number or 'auto', not {self.epsilon!r}.") from None
        measure = self.measure if self.beta is None else reducta.Precision(self.beta)
        return _given(measure=measure, epsilon=epsilon) | {"keep": split_names(self.keep, names)}


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


@dataclass(frozen=True)
class SearchFlags(GoalFlags):
    rank: Annotated[str | None, option("Goal", "The measure that orders the picks.", metavar="NAME")] = None
    search: Annotated[str | None, option("Goal", "forward (default), core-first or backward.", metavar="NAME")] = None

    def arguments(self, names: Collection[str]) -> dict[str, Any]:
        return super().arguments(names) | _given(rank=self.rank, search=self.search)


Count = Annotated[int | None, option("Goal", "Choose exactly so many attributes.", "-k", metavar="N")]
Together = Annotated[
    list[str] | None, option("Goal", "Attributes that come as one. Repeat it for each set.", metavar="A,B")
]


@dataclass(frozen=True)
class ChoiceFlags(SearchFlags):
    """Those of `choose_attributes`."""

    k: Count = None
    together: Together = None
    no_screen: Annotated[
        bool, option("Goal", "Use an exact reduct, not the attributes that hold on new rows.", "--no-screen")
    ] = False

    def arguments(self, names: Collection[str]) -> dict[str, Any]:
        sets = [split_names([one], names) for one in self.together or ()]
        return super().arguments(names) | {"k": self.k, "together": sets, "screen": not self.no_screen}


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)


def _flatten(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [flag for one in parameters for flag in (_flatten(one.annotation) if _is_group(one) else [one])]


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    return function(
        **{one.name: _call(one.annotation, values) if _is_group(one) else values[one.name] for one in parameters}
    )


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields, and hand the command the dataclass. Groups may nest."""

    @functools.wraps(command)
    def flattened(**values: Any) -> None:
        with ExitStack() as stack:
            stack.callback(_until_command_ends.reset, _until_command_ends.set(stack))
            _call(command, values)

    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in _flatten(command)]
    flattened.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    flattened.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return flattened
