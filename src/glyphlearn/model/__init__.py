"""What users hold: teach, calibrate, refuse, test and save."""

from glyphlearn.model.evaluation import Evaluation, TextEvaluation
from glyphlearn.model.model import Model, load, teach
from glyphlearn.model.summary import Summary

__all__ = ["Evaluation", "Model", "Summary", "TextEvaluation", "load", "teach"]
