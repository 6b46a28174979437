"""How a fixed camera's model did on labelled frames."""

from dataclasses import dataclass

from glyphlearn.datasets.listing import Listing
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation


@dataclass(frozen=True, kw_only=True)
class CameraEvaluation(TextEvaluation):
    """Each frame's text has a line for each region with a label, and its result has only those regions.

    `regions` has each region's own evaluation, in which a label is right or wrong as a whole. `listing` has
    the frames of `taught`, and `seen` counts the regions' crops that the model was taught.
    """

    regions: dict[str, Evaluation]
    listing: Listing

    @property
    def right(self) -> int:
        """The number of frames in which every guess is right, whether or not it was refused."""
        return sum(text == result.guess for text, result in self.taught)
