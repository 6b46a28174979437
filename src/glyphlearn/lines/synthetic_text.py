"""Synthetic text: lines to render with a font, so that the font can be taught to the line engine."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from glyphlearn.text import characters

LINES, LINE_LENGTH = 48, 22
MIN_COUNT = 4  # times at least that each character is drawn
MAIN_SHARE = 0.75  # of a line's words; real lines too are mostly small letters, or capitals, or digits
MARKS = 0.12  # of the characters are punctuation and signs


def synthetic_texts(chars: str, taught: Sequence[str] = ()) -> list[str]:
    """Return lines of text that show `chars`.

    Given `taught` texts, the characters that those lack or rarely show are set among their words.
    """
    lines = [line[: 2 * LINE_LENGTH] for line in map(characters, taught) if len(line) >= LINE_LENGTH // 2]
    if not lines:
        return _random_words(chars)
    counts, given = Counter(itertools.chain(*map(characters, taught))), sorted(set(characters(chars)) - {" "})
    wanted = [character for character in given if counts[character] < MIN_COUNT] or given
    waiting, texts = np.random.default_rng(0).permutation(wanted * 2 * MIN_COUNT).tolist(), []
    for line in itertools.cycle(lines):
        if not waiting:
            break
        texts.append(
            "".join(waiting.pop() if at % 5 == 2 and waiting else c for at, c in enumerate(line)).strip()
        )
    return texts


def _random_words(chars: str) -> list[str]:
    """Return lines of random words in which every character meets many neighbours, fixed by `chars`."""
    rng = np.random.default_rng(0)
    categories: dict[str, list[str]] = {}
    for character in sorted(set(characters(chars)) - {" "}):
        category = unicodedata.category(character[0])
        categories.setdefault(category if category[0] in "LN" else "marks", []).append(character)
    # Digits alone are a display's, where a gap is a narrow 1 more often than a space.
    space = " " if " " in chars or any(name[0] == "L" for name in categories) else ""
    rounds = {
        name: itertools.cycle(np.concatenate([rng.permutation(group) for _ in range(12)]))
        for name, group in categories.items()
    }
    words = [name for name in categories if name != "marks"] or list(categories)
    shares = np.array([len(categories[name]) * (2 if name == "Ll" else 1) for name in words])
    is_code = set(words) == {"Lu", "Nd"}  # A code mixes them, so its neighbours must not tell an O from a 0.
    counts = dict.fromkeys(categories, 0)
    lines: list[str] = []
    while categories and (
        len(lines) < LINES or any(counts[name] < MIN_COUNT * len(categories[name]) for name in categories)
    ):
        main = rng.choice(words, p=shares / shares.sum())
        line: list[str] = []
        while len(line) < LINE_LENGTH:
            word, after_mark = main if rng.random() < MAIN_SHARE else rng.choice(words), True
            for _ in range(rng.integers(2, 9)):
                if is_code:
                    word = rng.choice(words, p=shares / shares.sum())
                name = (
                    "marks"
                    if "marks" in categories and not after_mark and rng.random() < 1.5 * MARKS
                    else word
                )
                line.append(str(next(rounds[name])))
                counts[name], after_mark = counts[name] + 1, name == "marks"
            line.append(space)
        lines.append("".join(line).strip())
    return lines
