"""What saved rules mean, read straight from their JSON, one row and one rule at a time."""

import json


def holds(condition, row):
    cell = row[condition["column"]]
    if cell is None:
        return condition.get("gap", False)
    if condition["kind"] in ("low", "high"):
        cell = json.loads(cell)[condition["kind"] == "high"]
    if "in" in condition or "not_in" in condition:
        return cell in condition["in"] if "in" in condition else cell not in condition["not_in"]
    if "above" in condition or "up_to" in condition:
        return condition.get("above", -float("inf")) < cell <= condition.get("up_to", float("inf"))
    return not condition.get("gap")


def meets(rule, row):
    return all(holds(condition, row) for condition in rule["conditions"])


def might_meet(rule, row):
    return all(row[condition["column"]] is None or holds(condition, row) for condition in rule["conditions"])


def predict(document, row, abstain=False):
    for rule in document["rules"]:
        if meets(rule, row):
            return rule["decision"]
    if abstain:
        return None
    for rule in sorted(document["rules"], key=lambda rule: -rule["support"]):
        asks = any(row[condition["column"]] is not None for condition in rule["conditions"])
        if document["missing"] == "tolerate" and document["partial_matching"] and asks and might_meet(rule, row):
            return rule["decision"]
    return document["default"]
