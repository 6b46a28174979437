"""The two profiles of the line engine, for prose and for values, and the evidence that chooses one."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from glyphlearn.lines.augment import AugmentationSettings

SENTENCE = 3  # words of letters alone, from which a line is prose even in capitals
Odds = tuple[tuple[float, float], tuple[float, float]]  # a slope and a bias for symbols, and for gaps


class LanguageWeights(NamedTuple):
    """How much the language model counts, in log odds: enough to settle a doubt, but not to overrule."""

    weight: float  # relative to the network's log probabilities
    max_penalty: float  # for one unexpected character
    insertion_bonus: float  # for each character, as a doubtful one is more often dropped than made up
    point_bonus: float  # added for a decimal point, where the taught photos are cluttered
    space_cost: float = 0  # as the training batches hold more spaces than real lines do


class Profile(NamedTuple):
    """Everything that the line engine does differently for one kind of text."""

    name: str
    language_weights: LanguageWeights
    augmentation: AugmentationSettings
    open_alphabet: bool  # whether characters that were not taught are read, rather than refused
    photographed: bool  # whether size, width and light may change from line to line, among clutter
    doubt: float  # the pretrained network is asked about slots that are less certain than this
    min_confidence: float  # of a word, by default
    odds: Odds  # the prior of Platt scaling
    extremising: float  # multiplies its slopes in a vote, as a mean of two networks that agree is too modest


PROSE = Profile(
    "prose",
    LanguageWeights(weight=0.5, max_penalty=1.2, insertion_bonus=0.45, point_bonus=0.0, space_cost=1.2),
    AugmentationSettings(
        0.14, 0.12, 1.4, 0.14, 0.12, fade=0.15, rarity=0.7, decimal_points=0, small_print=0, rejects=0.01
    ),
    open_alphabet=True,
    photographed=False,
    doubt=0.95,
    min_confidence=0.8,
    odds=((1.0, 0.1), (0.95, 0.2)),
    extremising=1.0,  # as most slots are left to one network
)
# Photos give weaker evidence. A decimal point is faint, and losing one is the worst of errors.
VALUES = Profile(
    "values",
    LanguageWeights(weight=0.6, max_penalty=2.0, insertion_bonus=0.4, point_bonus=1.4),
    AugmentationSettings(
        0.25,
        0.16,
        2.0,
        0.15,
        0.1,
        fade=0.3,
        decimal_points=0.35,
        faint_points=True,
        columns=1700,
        small_print=0.25,
        rejects=0.07,
        flipped=0.8,
    ),
    open_alphabet=False,
    photographed=True,
    doubt=0.9995,
    min_confidence=0.9,  # as they are acted on unattended, and no reader sees a slip
    odds=((1.0, 0.1), (0.95, 0.2)),
    extremising=1.3,
)
PROFILES = PROSE, VALUES


def choose_profile(texts: Sequence[str]) -> Profile:
    """Return VALUES if most of the text is in lines of numbers and codes, and otherwise PROSE."""
    return VALUES if 2 * sum(len(text) for text in texts if _is_value(text)) > sum(map(len, texts)) else PROSE


def _is_value(text: str) -> bool:
    """Whether a line has a digit, few letters but capitals, and too few words to be a sentence."""
    kinds = Counter(map(unicodedata.category, text))
    words = sum(len(word) > 1 and word.strip(".,:;").isalpha() for word in text.split())
    return kinds["Nd"] > 0 and kinds["Ll"] + kinds["Lo"] <= kinds["Nd"] and words < SENTENCE
