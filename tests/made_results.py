"""Results that are made up, for tests that need no model."""

import io

from glyphlearn.export.writers import FORMATS, export
from glyphlearn.results import REFUSED, Char, Line, Result, Word

SIZE = 601, 403


def line_of(text, top, backward=False):
    """Characters are 20 pixels apart, and each ? is refused."""
    words, place = [], 0
    for word in text.split(" "):
        lefts = [500 - 20 * i if backward else 20 + 20 * i for i in range(place, place + len(word))]
        chars = [
            Char(char.replace("?", REFUSED), char, 0.9, (left, top, left + 18, top + 30))
            for char, left in zip(word, lefts, strict=True)
        ]
        words.append(
            Word(word.replace("?", REFUSED), word, 0.8, (min(lefts), top, max(lefts) + 18, top + 30), chars)
        )
        place += len(word) + 1
    return Line(text.replace("?", REFUSED), text, 0.7, (20, top, 520, top + 30), words, "read")


def result_of(*lines, **fields):
    return Result("read", "text", "text", lines=list(lines), size=SIZE, **fields)


def written(form, results, guess=False):
    """What `read --format` prints of the results."""
    with io.TextIOWrapper(data := io.BytesIO(), "utf-8", write_through=True) as out:
        export(iter(results), out, form, guess)
        return data.getvalue() if FORMATS[form].is_binary else data.getvalue().decode()
