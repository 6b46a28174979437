"""scikit-learn estimators. Their `predict` always names a taught class; refusing is the model's job."""

from glyphlearn.learners.codes import DescriptorCode
from glyphlearn.learners.glyphs import GlyphClassifier
from glyphlearn.papers.art.estimators import ART1, ARTMatcher, FuzzyART, FuzzyARTMAP
from glyphlearn.papers.gng.estimators import GNGClassifier, GrowingNeuralGas
from glyphlearn.papers.pcnc.estimators import LIRA, PCNC, PermutationCode
from glyphlearn.papers.radial.estimators import LVQ, MLVQ, TLVQ, RadialGrid
from glyphlearn.papers.som.estimators import SOM, SOMClassifier

__all__ = [
    "ART1",
    "LIRA",
    "LVQ",
    "MLVQ",
    "PCNC",
    "SOM",
    "TLVQ",
    "ARTMatcher",
    "DescriptorCode",
    "FuzzyART",
    "FuzzyARTMAP",
    "GNGClassifier",
    "GlyphClassifier",
    "GrowingNeuralGas",
    "PermutationCode",
    "RadialGrid",
    "SOMClassifier",
]
