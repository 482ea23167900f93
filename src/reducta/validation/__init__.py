"""Cross-validation of a reduct, with everything that is learnt from the table learnt again inside each fold."""

from reducta.validation.cross_validation import evaluate
from reducta.validation.results import Evaluation, Scores, Sweep

__all__ = ["Evaluation", "Scores", "Sweep", "evaluate"]
