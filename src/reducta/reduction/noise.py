"""Which picks of an exact search help on rows that it has not seen, and what else could mislead."""

from collections.abc import Callable, Sequence
from functools import partial

from reducta.errors import ReductaError
from reducta.notices import Notice
from reducta.phrasing import counted, listed
from reducta.reduction.cautions import crowding_cautions, relation_cautions
from reducta.reduction.results import Doubts
from reducta.search.chance import Chance
from reducta.search.greedy import in_greedy_order
from reducta.selection.held_out import judge_picks
from reducta.selection.leaks import possible_leaks
from reducta.selection.sample import GATHERED_ROWS
from reducta.table import Table
from reducta.table.timing import RowContext

_FEWEST_ROWS_TO_JUDGE = 50


def chance_of(table: Table) -> Chance:
    assert table.decision is not None
    return Chance(table.granules(), lambda: table.granules(decided=False), table.decision.levels)


def held_out_test(table: Table, keep: Sequence[int]) -> Callable[[list[int]], list[int]]:
    """A function from picks, in their order, to those of them that help."""
    if not _shows_cells(table):
        return partial(chance_of(table).helpful, keep)
    local = table.local(GATHERED_ROWS)
    context, can_count = RowContext.of(local), not (local.encoded.measured or local.options.numeric.graded)

    def helpful(picks: list[int]) -> list[int]:
        count = judge_picks(local, table.names([*keep, *picks]), len(keep), context).helpful
        # The vote hears a sample, which may be too thin for a rule of many columns. Counts have all rows.
        while can_count and count < len(keep) + len(picks):
            if not _counts_speak_for_last(local, [*keep, *picks][: count + 1]):
                break
            count += 1
        return picks[: count - len(keep)]

    return helpful


def doubts_about(table: Table, keep: Sequence[int], picks: Sequence[int], *, ordered: bool, tested: bool) -> Doubts:
    """For a reduct. Its picks are `ordered` if the most telling come first, and `tested` if "auto" chose them."""
    cautions, lucky = crowding_cautions(table, (table.conditions[one] for one in (*keep, *picks))), list[int]()
    try:
        cautions = relation_cautions(table) + cautions
        if table.decision and len(table) >= _FEWEST_ROWS_TO_JUDGE and _shows_cells(table):
            local = table.local(GATHERED_ROWS)
            cautions = possible_leaks(local) + cautions
            lucky = [] if tested or not picks else _chance_picks(local, keep, picks, ordered)
    except ReductaError as error:  # the engine has been closed since, or its files have changed
        cautions.append(Notice("unchecked", f"Not all checks on this result could be made. {error}"))
    if lucky:
        effect = "It tells these rows apart, but does" if len(lucky) == 1 else "They tell these rows apart, but do"
        text = (
            f"{counted(len(lucky), 'pick')} of {len(keep) + len(picks):,} may be chance: {listed(table.names(lucky))}. "
            f"{effect} not measurably help to predict held-out rows. "
            "For new rows, use select_attributes (reducta select)."
        )
        cautions.insert(0, Notice("chance", text))
    return Doubts(tuple(cautions), table.names(lucky))


def _counts_speak_for_last(table: Table, attributes: list[int]) -> bool:
    chance, before = chance_of(table), table.granules().refine(attributes[:-1])
    return chance.cost(before.refine(attributes[-1:])) < chance.cost(before)


def _shows_cells(table: Table) -> bool:
    return table.backend.holds_cells or table.backend.can_sample


def _chance_picks(table: Table, keep: Sequence[int], picks: Sequence[int], ordered: bool) -> list[int]:
    base = table.granules().refine(keep)
    picks = list(picks) if ordered or not base.has_entropy else in_greedy_order(base, picks)
    if table.is_equivalence and _counts_speak_for_last(table, [*keep, *picks]):
        return []  # with no need for a vote
    return picks[len(held_out_test(table, keep)(picks)) :]
