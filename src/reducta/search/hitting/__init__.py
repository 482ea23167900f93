"""Minimal hitting sets of discernibility clauses: every reduct, and the cheapest."""
