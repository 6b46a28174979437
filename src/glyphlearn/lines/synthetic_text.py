"""Texts to draw with a font, so that it can be taught as lines."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from glyphlearn.text import characters

LINES, LINE_LENGTH = 48, 22
EACH = 4  # times at least that each character is drawn
MAIN_KIND = 0.75  # of a line's words; real lines too are mostly small letters, or capitals, or digits
MARKS = 0.12  # of the characters are punctuation and signs


def synthetic_texts(chars: str, taught: Sequence[str] = ()) -> list[str]:
    """Beside `taught` texts, those that they lack or rarely show are set among their words."""
    lines = [line[: 2 * LINE_LENGTH] for line in map(characters, taught) if len(line) >= LINE_LENGTH // 2]
    if not lines:
        return _made_up(chars)
    counts, given = Counter(itertools.chain(*map(characters, taught))), sorted(set(characters(chars)) - {" "})
    wanted = [character for character in given if counts[character] < EACH] or given
    waiting, texts = np.random.default_rng(0).permutation(wanted * 2 * EACH).tolist(), []
    for line in itertools.cycle(lines):
        if not waiting:
            break
        texts.append(
            "".join(waiting.pop() if at % 5 == 2 and waiting else c for at, c in enumerate(line)).strip()
        )
    return texts


def _made_up(chars: str) -> list[str]:
    """Made-up words in which every character meets many neighbours. They depend on `chars` alone."""
    rng = np.random.default_rng(0)
    kinds: dict[str, list[str]] = {}
    for character in sorted(set(characters(chars)) - {" "}):
        category = unicodedata.category(character[0])
        kinds.setdefault(category if category[0] in "LN" else "marks", []).append(character)
    # Digits alone are a display's, where a gap is a narrow 1 more often than a space.
    space = " " if " " in chars or any(kind[0] == "L" for kind in kinds) else ""
    rounds = {
        kind: itertools.cycle(np.concatenate([rng.permutation(group) for _ in range(12)]))
        for kind, group in kinds.items()
    }
    words = [kind for kind in kinds if kind != "marks"] or list(kinds)
    shares = np.array([len(kinds[kind]) * (2 if kind == "Ll" else 1) for kind in words])
    counts = dict.fromkeys(kinds, 0)
    lines: list[str] = []
    while kinds and (len(lines) < LINES or any(counts[kind] < EACH * len(kinds[kind]) for kind in kinds)):
        main = rng.choice(words, p=shares / shares.sum())
        line: list[str] = []
        while len(line) < LINE_LENGTH:
            word, after_mark = main if rng.random() < MAIN_KIND else rng.choice(words), True
            for _ in range(rng.integers(2, 9)):
                kind = "marks" if "marks" in kinds and not after_mark and rng.random() < 1.5 * MARKS else word
                line.append(str(next(rounds[kind])))
                counts[kind], after_mark = counts[kind] + 1, kind == "marks"
            line.append(space)
        lines.append("".join(line).strip())
    return lines
