"""Cross-validation, with everything that is learnt from the table learnt again inside each fold."""

from reducta.validation.cross_validation import evaluate
from reducta.validation.results import Evaluation, Sweep
from reducta.validation.scores import Scores

__all__ = ["Evaluation", "Scores", "Sweep", "evaluate"]
