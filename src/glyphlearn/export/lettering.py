"""Draw text in any script, in whichever of the system's fonts has it. What none has is spelt out."""

import logging
import os
import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import cast

from PIL import Image, ImageDraw, ImageFont, features

from glyphlearn.export.shown import printable
from glyphlearn.images.folders import find_files
from glyphlearn.text import characters

PREFERRED = re.compile(r"(DejaVuSans|NotoSans\w*-Regular|Arial( Unicode)?)\.", re.IGNORECASE)
STYLED = re.compile("bold|italic|oblique|thin|light|black|condensed", re.IGNORECASE)
PLACEHOLDERS = re.compile("lastresort|blank", re.IGNORECASE)  # These fonts claim every character.
NO_CHARACTER = "\U0010fffd"  # What a font draws for this, it draws for all that it lacks.
# Fonts disagree on the private code points. One that has these two follows the medievalists' use of them.
MEDIEVAL = "\ueec5\N{LATIN SMALL LETTER R ROTUNDA}"
JOINED = re.compile("[\u0600-\u109f\u1780-\u18af]")  # From Arabic to Myanmar; Khmer and Mongolian.
SOUND = re.compile(r"(?!LATIN).* (?:LETTER|SIGN|SYLLABLE) (\w{1,4})")  # As in DEVANAGARI LETTER KA.
INDIC_SIGNS = {"VIRAMA": "", "NUKTA": "", "ANUSVARA": "m", "CANDRABINDU": "m", "VISARGA": "h", "DANDA": "|"}
OLD_LATIN = ("", "LATIN", "COMBINING", "MODIFIER")  # How medieval signs' names begin. Private ones have none.
SOUND_SIZE, CODE_SIZE, SMALLEST = 0.7, 0.4, 9  # Shares of the text's size, and the least in pixels.
BASELINE, HEIGHT = 1.2, 1.8  # Of a drawing, in sizes of its text. Letters are then in the middle.
MIDDLE = BASELINE - HEIGHT / 2  # How far above the baseline that is.

logger = logging.getLogger("glyphlearn")


def is_drawn_whole(word: str) -> bool:
    """Whether a word's letters take their shapes from each other, and can be drawn so here."""
    return bool(JOINED.search(word) and features.check("raqm") and _font_for(word))


def lettering(text: str, size: int, widest: float | None = None) -> Image.Image:
    """Return the ink of a text, with room above and below it for marks. It is narrowed to `widest`."""
    text = printable(text)
    whole = text.isascii() or _font_for(text)
    parts = [_drawn(part, size) for part in ([text] if whole else characters(text))]
    ink = Image.new("L", (max(1, sum(part.width for part in parts)), round(HEIGHT * size)))
    left = 0
    for part in parts:
        ink.paste(part, (left, 0))
        left += part.width
    return ink if widest is None or ink.width <= widest else ink.resize((max(1, int(widest)), ink.height))


@lru_cache(4096)
def _drawn(text: str, size: int) -> Image.Image:
    """Draw a text that one font has, or one character: as its sound, or else as a row for each code."""
    path, rows, own_size = _font_for(text), [text], size
    if not path and not text.isascii():
        _warn_of(next((point for point in text if not _font_for(point) and not point.isascii()), text[0]))
        rows = [sound] if (sound := _romanised(text)) else list(map(_code, text))
        path, own_size = _font_for("a"), max(SMALLEST, round(size * (SOUND_SIZE if sound else CODE_SIZE)))
    font = _font(path, own_size)
    boxes = [font.getbbox(row, anchor="ls") for row in rows]
    left, right = min(0, *(box[0] for box in boxes)), max(box[2] for box in boxes)
    ink = Image.new("L", (int(right - left), round(HEIGHT * size)))
    first = max(own_size, BASELINE * size - own_size * (len(rows) - 1))
    for number, row in enumerate(rows):
        ImageDraw.Draw(ink).text((-left, first + own_size * number), row, 255, font, "ls")
    return ink


def _romanised(character: str) -> str | None:
    """Spell a character by the sounds in its Unicode names, as "ki" for KA with the vowel sign I."""
    spelt = ""
    for point in character:
        name = unicodedata.name(point, "")
        last = name.rpartition(" ")[2]
        if "VOWEL SIGN" in name or last == "VIRAMA":  # These replace a consonant's own vowel.
            spelt = spelt.removesuffix("a")
        if point.isdecimal():
            spelt += str(unicodedata.decimal(point))
        elif last in INDIC_SIGNS or SOUND.fullmatch(name):
            spelt += INDIC_SIGNS.get(last, last.lower())
        else:
            return None
    return spelt


def _code(point: str) -> str:
    return point if point.isascii() else f"{ord(point):04X}"


def _warn_of(point: str) -> None:
    script = unicodedata.name(point, "").partition(" ")[0]
    _warn_once(*(("medieval or private", "Junicode") if script in OLD_LATIN else (script.title(), "Noto")))


@cache
def _warn_once(script: str, font: str) -> None:
    logger.warning(
        "overlays show sounds or codes for %s characters that no font here has; install a font such as %s",
        script,
        font,
    )


def _font_for(text: str) -> str | None:
    """Return the path of the best font that has all of a text, if any has."""
    return _font_with(frozenset(point for point in text if unicodedata.category(point) not in ("Cf", "Zs")))


@lru_cache(16_384)
def _font_with(points: frozenset[str]) -> str | None:
    if any(unicodedata.category(point) == "Co" for point in points):
        points |= set(MEDIEVAL)
    elif len(points) > 1:  # A word's font is nearly always that of one of its letters.
        own = [_font_with(frozenset(point)) for point in sorted(points)]
        if None in own:
            return None
        for path in filter(None, own):
            if all(_has(path, point) for point in points):
                return path
    return next((path for path in _font_files() if all(_has(path, point) for point in sorted(points))), None)


@lru_cache(65_536)
def _has(path: str, point: str) -> bool:
    """Ask FreeType, which is many times quicker than parsing each font's character map."""
    with suppress(OSError, ValueError):  # Not a font, or one of bitmaps.
        font = ImageFont.truetype(path, 16, layout_engine=ImageFont.Layout.BASIC)
        own, missing = (bytes(font.getmask(each)) for each in (point, NO_CHARACTER))
        return own != missing and any(own)
    return False


@lru_cache(64)
def _font(path: str | None, size: int) -> ImageFont.FreeTypeFont:
    return (
        ImageFont.truetype(path, size) if path else cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))
    )


@cache
def _font_files() -> list[str]:
    """List the system's fonts, with plain faces of wide coverage first."""

    def is_font(name: str) -> bool:
        return name.lower().endswith((".ttf", ".otf", ".ttc", ".otc")) and not PLACEHOLDERS.search(name)

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name
        return not PREFERRED.match(name), bool(STYLED.search(name)), name

    found = (path for folder in _font_folders() for path in find_files(str(folder), is_font))
    return sorted(filter(is_font, found), key=rank)


def _font_folders() -> list[Path]:
    """Return where Linux, macOS and Windows keep fonts."""
    home, variable = Path(os.path.expanduser("~")), os.environ.get  # noqa: PTH111 (Path's raises with no home)
    shared = [variable("XDG_DATA_HOME") or home / ".local/share"]
    shared += (variable("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    return [
        home / ".fonts",
        *(Path(each, "fonts") for each in shared),
        *(Path(each, "Library/Fonts") for each in (home, "/", "/System")),
        Path(variable("WINDIR", "/"), "Fonts"),
        home / "AppData/Local/Microsoft/Windows/Fonts",
    ]
