"""If-then rules over a reduct: finding them, applying them, and keeping them."""

from reducta.rules.induction import induce_rules
from reducta.rules.rule import Condition, Rule, Variable
from reducta.rules.rule_set import RuleSet
from reducta.rules.storage import load_rules

__all__ = ["Condition", "Rule", "RuleSet", "Variable", "induce_rules", "load_rules"]
