"""Choose the words that ship with the starter, so that teaching can replay every character."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from glyphlearn.lines.replay import Replay

from starter.train import TrainingLine

# How many words are kept for the sake of each character. Rare signs get fewer than letters and digits.
PLAIN, ACCENTED, OTHER = 50, 20, 8
SEARCHED = 15_000  # lines, which hold every character
PHOTOS = 600  # whole lines of displays and codes
LONG = 7  # characters; a longer word is kept only for a character that is still rare
MARGIN = 4  # pixels kept on each side of a word


def choose_replay(lines: Sequence[TrainingLine]) -> Replay:
    photos = [line for line in lines if line.photographed][:PHOTOS]
    words, counts = [(line.image, line.text, line.spans) for line in photos], Counter[str]()
    for line in lines[:SEARCHED]:
        for match in re.finditer(r"\S+", "" if line.photographed else line.text):
            share = 1 if len(match[0]) <= LONG else 0.3
            if any(counts[c] < share * _wanted(c) for c in match[0]):
                counts.update(set(match[0]))
                spans = line.spans[match.start() : match.end()]
                left = max(int(spans[0, 0]) - MARGIN, 0)
                words.append((line.image[:, left : int(spans[-1, 1]) + MARGIN], match[0], spans - left))
    images, texts, all_spans = zip(*words, strict=True)
    return Replay(images, texts, all_spans, np.arange(len(words)) < len(photos))


def _wanted(character: str) -> int:
    if character.isascii():
        return PLAIN if character.isalnum() or character in ".,;:!?'\"()-" else ACCENTED
    return ACCENTED if character <= "ÿ" or (character.isalpha() and character >= "Ά") else OTHER
