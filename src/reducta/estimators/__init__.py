"""scikit-learn estimators: thin wrappers over the public functions."""

from reducta.estimators.rules import RuleClassifier, RuleRegressor
from reducta.estimators.selector import ReductSelector
from reducta.estimators.similarity import SimilarityClassifier, SimilarityRegressor

__all__ = ["ReductSelector", "RuleClassifier", "RuleRegressor", "SimilarityClassifier", "SimilarityRegressor"]
