"""What the map and the gas share as scikit-learn estimators."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from glyphlearn.papers.base import checks
from glyphlearn.papers.prototypes import nearest, search


class Quantiser(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A vector quantiser: a sample maps to the nearest of `cluster_centers_`, of which some may win none."""

    cluster_centers_: NDArray[np.float32]

    def predict(self, X: Any) -> NDArray[np.int64]:
        """The number of each sample's nearest unit."""
        return nearest(checks.rows(self, X, reset=False), self.cluster_centers_)[0]

    def fit_predict(self, X: Any, y: Any = None) -> NDArray[np.int64]:
        return self.fit(X).labels_

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The distance from each sample to each unit."""
        return search(checks.rows(self, X, reset=False), self.cluster_centers_, np.sqrt)

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a sample to its nearest unit."""
        distances = nearest(checks.rows(self, X, reset=False), self.cluster_centers_)[1]
        return float(np.sqrt(distances).mean(dtype=float))

    def score(self, X: Any, y: Any = None) -> float:
        """The quantisation error, negated so that more is better."""
        return -self.quantization_error(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
