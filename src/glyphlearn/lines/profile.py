"""The profiles of the line engine: its settings for print, and for photos of displays."""

from typing import NamedTuple


class LanguageWeights(NamedTuple):
    """How much the language model counts, in log odds: enough to settle a doubt, but not to overrule."""

    weight: float  # relative to the network's log probabilities
    max_penalty: float  # for one unexpected character
    insertion_bonus: float  # for each character, as a doubtful one is more often dropped than made up
    point_bonus: float  # added for a decimal point


class Profile(NamedTuple):
    """Everything that the line engine does differently for one kind of material."""

    name: str
    language_weights: LanguageWeights
    regular_widths: bool  # whether beam search may penalise characters that are closer than their widths
    voting: bool  # whether the posteriors are averaged over neighbouring normalisations
    cluttered_ends: bool  # whether ink beyond the first and last character is ignored, not rejected
    downweight_hard_lines: bool  # whether training samples the lines that read badly less often


# Print that reads badly holds rare characters, so it keeps its full weight in training.
PRINT = Profile(
    "print",
    LanguageWeights(weight=0.5, max_penalty=1.2, insertion_bonus=0.45, point_bonus=0.0),
    regular_widths=True,
    voting=False,
    cluttered_ends=False,
    downweight_hard_lines=False,
)
# Photos give weaker evidence, and one that reads badly is murky. A decimal point is faint, and losing one is
# the worst of errors. Among clutter no single normalisation is quite right.
DISPLAY = Profile(
    "display",
    LanguageWeights(weight=0.7, max_penalty=2.0, insertion_bonus=0.2, point_bonus=1.1),
    regular_widths=False,
    voting=True,
    cluttered_ends=True,
    downweight_hard_lines=True,
)
