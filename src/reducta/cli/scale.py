from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reducta
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import Decision, File, Json, split_names
from reducta.cli.option import option
from reducta.cli.read_flags import ReadFlags
from reducta.phrasing import counted

if TYPE_CHECKING:
    from reducta.io import Source
    from reducta.scales import MultiScale

_MOST_SHOWN = 50


@dataclass(frozen=True)
class LevelFlags:
    decision: Decision = None
    scales: Annotated[
        Path | None, option("Table", "A TOML file of each attribute's groups or cut points per level.", metavar="FILE")
    ] = None
    levels: Annotated[
        int | None, option("Table", "Quantile levels for other numeric columns. Default: as the deepest scale, or 4.")
    ] = None
    ignore: Annotated[list[str] | None, option("Table", "Attributes or columns to leave out.", metavar="A,B")] = None
    include: Annotated[
        list[str] | None, option("Table", "Columns to use although they look like identifiers.", metavar="A,B")
    ] = None
    nominal: Annotated[
        list[str] | None, option("Table", "Numeric columns to keep at one level, or 'all'.", metavar="A,B")
    ] = None

    def system(self, source: "Source", scales: dict[str, Any] | None) -> "MultiScale":
        return reducta.MultiScale(
            source,
            -1 if self.decision is None else self.decision,
            scales=scales,
            levels=self.levels,
            ignore=split_names(self.ignore, source.names),
            include=split_names(self.include, source.names),
            nominal="all" if self.nominal == ["all"] else split_names(self.nominal, source.names),
        )


def command(
    file: File,
    table: LevelFlags,
    reading: ReadFlags,
    kind: Annotated[
        str | None, option("Answer", "lower, upper, distribution or max_distribution. Default: all.", metavar="NAME")
    ] = None,
    every: Annotated[bool, option("Answer", "List all optimal combinations, not just one.", "--all")] = False,
    limit: Annotated[int, option("Answer", "Give up on --all past this many candidates. Default: 20000.")] = 20_000,
    changes: Annotated[
        str | None, option("Answer", "Replay a table of edits, and print when the answer moves.", metavar="FILE")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Write the table at the optimal combination of --kind, or of lower."),
    ] = None,
    threads: Annotated[int | None, option("Running", "Threads to use. Default: one per core.")] = None,
    as_json: Json = False,
) -> None:
    """Find the coarsest level of detail that still says as much about the decision as the finest."""
    from reducta.io import check_output, read_source, write_frame
    from reducta.options import require_count
    from reducta.scales.changes import Changes, read_changes
    from reducta.scales.kinds import KINDS, as_kind
    from reducta.scales.scheme import read_scale_file

    kinds = KINDS if kind is None else (as_kind(kind),)
    require_count("--limit", limit, least=1)
    inputs = [Path(path) for path in (file, table.scales, changes) if path]
    if output:
        check_output(output, inputs)
    if threads is not None:
        reducta.set_threads(threads)
    scales = read_scale_file(table.scales) if table.scales else None
    with working():
        edits = None
        if changes is not None:
            edited = read_changes(changes, reading.options())
            notify(edited.notices)
            edits, inputs = Changes(edited), [*inputs, *edited.paths]
        source = read_source(file, reading.options())
        system = table.system(source, scales)
        result: dict[str, Any] = {}
        if edits is not None:
            before = {kind: system.optimal_scale(kind) for kind in kinds}
            moves = [move._asdict() for move in edits.replay(system, kinds)]
            result["changes"] = {"count": len(edits), "before": before, "moves": moves}
        notify(system.notices)
        result = _answers(system, kinds, limit if every else None) | result
        if output:
            write_frame(system.frame(result["optimal_combination"][kinds[0]]), output, [*inputs, *source.paths])
    if as_json:
        emit_json(result)
    else:
        _show(result, source)
    if output:
        notify([f"Wrote {output}."])


def _answers(system: "MultiScale", kinds: tuple[str, ...], limit: int | None) -> dict[str, Any]:
    conflicts = {kind: system.conflict(kind) for kind in kinds}
    return {
        "rows": len(system),
        "decision": system.decision,
        "levels": system.depth,
        "attributes": system.describe(),
        "notices": system.notices,
        "optimal_scale": {kind: system.optimal_scale(kind) for kind in kinds},
        "conflict": {kind: conflict and conflict.to_dict() for kind, conflict in conflicts.items()},
        "optimal_combination": {kind: system.optimal_combination(kind) for kind in kinds},
    } | ({"optimal_combinations": {kind: system.optimal_combinations(kind, limit) for kind in kinds}} if limit else {})


def _show(result: dict[str, Any], source: "Source") -> None:
    if "changes" in result:
        _show_changes(**result["changes"])
    optimal, attributes = result["optimal_scale"], result["attributes"]
    sizes = counted(result["rows"], "row"), counted(len(attributes), "attribute"), counted(result["levels"], "level")
    say(f"{', '.join(sizes)}. Decision: {result['decision']}.")
    grid(
        ["level", *optimal],
        (
            [level, *("no" if level > best else "yes" if level < best else "optimal" for best in optimal.values())]
            for level in range(1, result["levels"] + 1)
        ),
    )
    say(f"Optimal scale: {_by_kind(optimal)}.", "bold")
    _show_conflicts(result["conflict"], source)
    say("An optimal combination, in which no attribute can get coarser:", "bold")
    combinations = result["optimal_combination"].values()
    grid(
        ["attribute", "levels from", "values per level", *optimal],
        (
            [one["name"], one["from"], " > ".join(f"{count:,}" for count in one["values"])]
            + [str(combination[one["name"]] or "dropped") for combination in combinations]
            for one in attributes
        ),
    )
    for kind, found in result.get("optimal_combinations", {}).items():
        say(f"{counted(len(found), 'optimal combination')} under {kind}:", "bold")
        for combination in found[:_MOST_SHOWN]:
            say(f"  {', '.join(f'{name}@{level}' for name, level in combination.items() if level) or '(no attribute)'}")
        if len(found) > _MOST_SHOWN:
            say(f"  and {len(found) - _MOST_SHOWN:,} more, which --json lists")


def _by_kind(levels: dict[str, int]) -> str:
    return ", ".join(f"{kind} {level}" for kind, level in levels.items())


def _show_conflicts(conflicts: dict[str, Any], source: "Source") -> None:
    def place(row: int) -> str:
        found = source.place(row) if row < len(source) else "added"
        return found if found == f"row {row}" else f"row {row} ({found})"

    def counts(decisions: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {decision}" for decision, count in decisions.items())

    rows = [
        [kind, conflict["level"]]
        + [
            cell
            for row, decisions in zip(conflict["rows"], conflict["decisions"], strict=True)
            for cell in (place(row), counts(decisions))
        ]
        for kind, conflict in conflicts.items()
        if conflict
    ]
    if rows:
        say("The next level merges two rows whose blocks at level 1 have different decisions:")
        grid(["kind", "level", "this row", "its block", "merges with", "its block"], rows)


def _show_changes(count: int, before: dict[str, int], moves: list[dict[str, Any]]) -> None:
    say(f"Before the changes: {_by_kind(before)}.")
    for move in moves:
        moved = ", ".join(f"{kind} {old} -> {new}" for kind, (old, new) in move["scales"].items())
        say(f"  {move['place']}, {move['change']}: {moved}")
    say(f"{len(moves):,} of {counted(count, 'change')} moved the answer.")
    say()
