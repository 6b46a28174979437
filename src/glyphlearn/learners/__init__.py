"""scikit-learn estimators. Their `predict` always names a taught class; refusing is the model's job."""

from glyphlearn.learners.codes import DescriptorCode, RadialGrid
from glyphlearn.learners.gases import GNGClassifier, GrowingNeuralGas
from glyphlearn.learners.glyphs import GlyphClassifier
from glyphlearn.learners.maps import SOM, SOMClassifier
from glyphlearn.learners.matching import ARTMatcher
from glyphlearn.learners.permutation import LIRA, PCNC, PermutationCode
from glyphlearn.learners.quantisers import LVQ, MLVQ, TLVQ
from glyphlearn.learners.resonance import ART1, FuzzyART, FuzzyARTMAP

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
