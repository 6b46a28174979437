"""scikit-learn estimators. Their `predict` always names a taught class; refusing is the model's job."""

from glyphlearn.learners.glyphs import GlyphClassifier

__all__ = ["GlyphClassifier"]
