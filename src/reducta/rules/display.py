"""Rules as a table of text, for the terminal and the report."""

from reducta.phrasing import amount, share
from reducta.rules.rule import Rule
from reducta.rules.rule_set import RuleSet


def tabulated(rules: RuleSet, most: int) -> tuple[list[str], list[list[str]]]:
    """The headers, and a line for each of the first rules."""
    figures = ["confidence", "coverage", f"in {rules.basis}"] if rules.classes else ["typical error"]
    lines = [
        [str(at), str(rule), f"{rule.support:,}", *_figures(rule)] for at, rule in enumerate(rules.rules[:most], 1)
    ]
    return ["", "rule", "support", *figures], lines


def _figures(rule: Rule) -> list[str]:
    if rule.confidence is None:
        return [amount(rule.error or 0)]
    return [share(rule.confidence), share(rule.coverage), "certain" if rule.certain else "possible"]
