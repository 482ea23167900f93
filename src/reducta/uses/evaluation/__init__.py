"""Cross-validation of a reduct, with everything that is learnt from the table learnt again inside each fold."""

from reducta.uses.evaluation.results import Evaluation, Scores, Sweep
from reducta.uses.evaluation.validation import evaluate

__all__ = ["Evaluation", "Scores", "Sweep", "evaluate"]
