"""Draw examples from a font."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from glyphlearn.errors import SourceError, naming
from glyphlearn.text import characters, one_line

EM = 48
# The least canvas. Most letters fit it, so characters taught at different times get the same one.
ASCENT, DESCENT = 44, 12
MARGIN = 4  # Keeps ink off the border, from which the background is estimated.
LINE_MARGIN = 0.25  # In ems.
MAX_NAMED = 20  # Characters named in one message.


def render_glyphs(font: str | os.PathLike[str], chars: str) -> list[tuple[str, NDArray[np.uint8]]]:
    """Draw each distinct character of `chars`, black on white, and return (label, image) pairs.

    The images share one size and one baseline, so that o and O differ as they do in print.
    A letter with its combining marks is one character. White space is ignored.
    """
    labels = _characters(chars)
    if not labels:
        raise SourceError("no characters were given to draw", font)
    with _opened(font, EM, labels) as face:
        drawn = {label: _draw(face, label) for label in labels}

    ascent = max(ASCENT, *(-top for _, top in drawn.values()))
    descent = max(DESCENT, *(top + len(ink) for ink, top in drawn.values()))
    width = max(EM, *(ink.shape[1] for ink, _ in drawn.values())) + 2 * MARGIN
    images = np.full((len(labels), ascent + descent + 2 * MARGIN, width), 255, np.uint8)
    for image, (ink, top) in zip(images, drawn.values(), strict=True):
        y, x = MARGIN + ascent + top, (width - ink.shape[1]) // 2
        image[y : y + ink.shape[0], x : x + ink.shape[1]] -= ink
    return list(zip(labels, images, strict=True))


def render_lines(
    font: str | os.PathLike[str], texts: Sequence[str], size: int = EM
) -> list[NDArray[np.uint8]]:
    """Draw each text, black on white, at `size` pixels to the em. All share a height and a baseline."""
    texts = [one_line(text) for text in texts]
    with _opened(font, size, _characters(" ".join(texts))) as face:
        drawn = [_draw(face, text) for text in texts]
    margin = int(LINE_MARGIN * size) + 1
    ascent = max([ASCENT * size // EM, *(-top for _, top in drawn)])
    descent = max([DESCENT * size // EM, *(top + len(ink) for ink, top in drawn)])
    return [
        ~np.pad(ink, ((margin + ascent + top, margin + descent - top - len(ink)), (margin, margin)))
        for ink, top in drawn
    ]


@contextmanager
def _opened(font: str | os.PathLike[str], size: int, labels: list[str]) -> Iterator[ImageFont.FreeTypeFont]:
    """Open a font that can draw all of `labels`. Any failure in using it becomes a `SourceError`."""
    with naming(font, SourceError):
        data = Path(font).read_bytes()
    try:
        known = _code_points(data)
        face = ImageFont.truetype(io.BytesIO(data), size)
        missing = [c for c in labels if not known.issuperset(map(ord, c)) or not _draw(face, c)[0].size]
        if not missing:
            yield face
    except Exception as error:  # fontTools raises whatever a damaged table leads it to.
        raise SourceError(f"not a usable TrueType or OpenType font ({error})", font) from error
    if missing:
        raise SourceError(f"the font has no glyph for {_name_characters(missing)}", font)


def drawable(font: str | os.PathLike[str], texts: Sequence[str]) -> list[str]:
    """Return the texts without the characters that the font lacks."""
    with _opened(font, EM, []):
        known = _code_points(Path(font).read_bytes())
    return [
        "".join(c for c in characters(text) if c == " " or known.issuperset(map(ord, c))) for text in texts
    ]


def _characters(text: str) -> list[str]:
    return [character for character in dict.fromkeys(characters(text)) if character != " "]


def _code_points(data: bytes) -> set[int]:
    """Return the code points in a font's character map. Pillow would draw a box for any other."""
    from fontTools.ttLib import TTFont  # Slow to import, and only teaching from a font needs it.

    return set(TTFont(io.BytesIO(data), fontNumber=0, lazy=True).getBestCmap() or ())


def _draw(face: ImageFont.FreeTypeFont, label: str) -> tuple[NDArray[np.uint8], int]:
    """Return a text's cropped ink, and the offset of its top from the baseline, downwards."""
    left, top, right, bottom = map(int, face.getbbox(label, anchor="ls"))
    image = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(image).text((-left, -top), label, fill=255, font=face, anchor="ls")
    box = image.getbbox()
    return (np.asarray(image.crop(box)), top + box[1]) if box else (np.zeros((0, 0), np.uint8), 0)


def _name_characters(labels: list[str]) -> str:
    names = [f"{label} ({' '.join(f'U+{ord(char):04X}' for char in label)})" for label in labels[:MAX_NAMED]]
    return ", ".join(names) + (f" and {len(labels) - MAX_NAMED} more" if len(labels) > MAX_NAMED else "")
