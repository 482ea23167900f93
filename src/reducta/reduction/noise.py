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
    context = RowContext.of(local)

    def helpful(picks: list[int]) -> list[int]:
        count = judge_picks(local, table.names([*keep, *picks]), len(keep), context).helpful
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


def _shows_cells(table: Table) -> bool:
    return table.backend.holds_cells or table.backend.can_sample


def _chance_picks(table: Table, keep: Sequence[int], picks: Sequence[int], ordered: bool) -> list[int]:
    base = table.granules().refine(keep)
    picks = list(picks) if ordered or not base.has_entropy else in_greedy_order(base, picks)
    if table.is_equivalence:  # where counts show that the last pick helps, no vote is needed
        chance, before = chance_of(table), base.refine(picks[:-1])
        if chance.cost(before.refine(picks[-1:])) < chance.cost(before):
            return []
    return picks[len(held_out_test(table, keep)(picks)) :]
