"""Choose the fetched faces, tag them by style, and render each one's glyphs once."""

import hashlib
import pickle
import re
import string
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

from starter.fetch import DEBIAN, EXPO, FONTSOURCE
from starter.texts import ALPHABET

HEIGHT = 32  # Capitals and ascenders are rendered this many pixels high.

# The faces that are used from the Debian and Expo packages, as patterns for a file's stem.
WHOLE_FACES = {
    "serif": r"""
        NimbusRoman.* C059.* P052.* URWBookman-(Light.*|Demi) cmun(rm|ti|bx|bi|sl|orm|oti)
        LiberationSerif.* DejaVuSerif.* FreeSerif.* LinLibertine_R(|I|B) OldStandard.* Century-Catalogue
        BaskervaldADFStd(|-Italic|-Bold) TribunADFStd-(Regular|Italic|Bold|Cond)
        GFS(Artemisia|Didot)(|It.*|Bold) EBGaramond12-(Regular|Italic) LindenHill.*""",
    "sans": r"""
        NimbusSans.* URWGothic-(Book|Demi) cmun(ss|sx|bmr) LiberationSans.* DejaVuSans.* FreeSans(|Bold)
        LinBiolinum_R GilliusADF-(Regular|Bold|Italic|Cond) UniversalisADFStd-(Regular|Bold|Cond)
        OCRA(|Bold) OCRB GFSNeohellenic OSP-DIN osifont RG2014[CDE] routed-gothic(|-narrow|-wide)""",
    "typewriter": r"""
        NimbusMonoPS-(Regular|Bold|Italic) FreeMono(|Bold) cmun(tt|btl|tb|vt) GNUTypewriter
        LiberationMono-(Regular|Bold) Compagnon-(Roman|Light|Medium) Courier.Prime(|.Bold|.Italic)
        LinLibertine_M""",
    "early": r"""
        .*ProtoRoman1(0.|10|20)R .*Hybrid.* Ptolemy.* EBGaramond08.*
        JunicodeTwoBeta-(Regular|Italic|Semibold) Essays1743(|-Italic) FanwoodText.* Goudy.* IMFell.*""",
    "blackletter": r"""
        .*GoticoAntiqua.* Hamlet.* Jessen.* Blankenburg.* Gamaliel Unifraktur.*""",
    "script": r"""
        dkg(|It) Breip Ecolier-court Kristi Rufscript.* Joscelyn.* Delphine SteveHand Z003.* Isabella""",
    "segments": r"""
        DSEG(7|14)(Classic|Modern)(Mini)?-(Regular|BoldItalic|Light)""",
}
# These faces put other signs in the places of rare ones, so only their common characters are used.
QUIRKY = r"GNUTypewriter|Gamaliel|Breip|SteveHand|(inknut|routed|OCR|Jessen).*|.*\d\d[RG]"
COMMON = string.ascii_letters + string.digits + " .,:;-/()!?'ſäöüßéèà"
LIGATURES = ["ffi", "ffl", "ff", "fi", "fl", "ſſ", "ſt", "ſi", "ct", "ch", "ck", "tz"]
# A face that draws the first of a pair just like the second does not really have the first.
STAND_INS = {"ſ": "sf", "ł": "l", "ø": "o", "đ": "d", "–": "-", "—": "-–", "“": '"', "”": '"“'}
STAND_INS |= {"‘": "'’", "’": "'", "`": "'‘", "|": "lI", "×": "x", "ς": "σ"}


class Glyph(NamedTuple):
    """A uint8 coverage bitmap, its offset from the pen on the baseline, and the pen's advance."""

    bitmap: np.ndarray
    left: int
    top: int
    advance: float


class Face(NamedTuple):
    """A face's glyphs by character or ligature, and the characters that it can be trusted to draw."""

    name: str
    style: str
    glyphs: dict[str, Glyph]
    characters: frozenset[str]


def load_faces(folder: Path) -> list[Face]:
    """Return the faces in a fetched folder. The glyphs are kept there until this file or the lists change."""
    recipe = Path(__file__).read_bytes() + repr((ALPHABET, DEBIAN, EXPO, FONTSOURCE)).encode()
    cache = folder / f"faces-{hashlib.sha256(recipe).hexdigest()[:12]}.pickle"
    if not cache.exists():
        faces = [_render_face(*source) for source in _sources(folder)]
        cache.with_suffix(".part").write_bytes(pickle.dumps(faces))
        cache.with_suffix(".part").replace(cache)
    return pickle.loads(cache.read_bytes())


def _sources(folder: Path) -> Iterator[tuple[str, str, list[Path]]]:
    """Yield each face's name, style and files. Fontsource splits a face into one file for each script."""
    files = {path.stem: path for path in sorted(folder.rglob("*.[ot]tf")) if path.exists()}
    for style, patterns in WHOLE_FACES.items():
        for name, path in files.items():
            if re.fullmatch("|".join(patterns.split()), name):
                yield name, style, [path]
    for style, families in FONTSOURCE.items():
        for family in families.split():
            for variant in ["400-normal", "400-italic", "700-normal"]:
                paths = [
                    folder / "fontsource" / family / f"{family}-{subset}-{variant}.woff"
                    for subset in ["latin", "latin-ext", "greek", "cyrillic"]
                ]
                if paths[0].exists():
                    yield f"{family}-{variant}", style, [path for path in paths if path.exists()]


def _render_face(name: str, style: str, paths: list[Path]) -> Face:
    probe = ImageFont.truetype(paths[0], 200)
    tall = "8" if style == "segments" else "HTdbl"
    size = 200 * HEIGHT / np.median([-probe.getbbox(letter, anchor="ls")[1] for letter in tall])
    wanted = "0123456789-.: " if style == "segments" else COMMON if re.fullmatch(QUIRKY, name) else ALPHABET
    if name.startswith("DSEG14"):
        wanted = [*wanted, *"ABCDEFGHIJKLMNPQRTUVWXYZ"]
    glyphs: dict[str, Glyph] = {}
    for path in paths:
        with TTFont(path, lazy=True) as tables:
            mapped = tables.getBestCmap()
        font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
        missing = _render(font, "\uffff")
        for character in wanted:
            if character not in glyphs and ord(character) in mapped:
                glyph = _render(font, character)
                if character == " " or (glyph.bitmap.any() and not _same(glyph, missing)):
                    glyphs[character] = glyph
    glyphs = {character: glyph for character, glyph in glyphs.items() if not _stand_in(character, glyphs)}
    glyphs.setdefault(" ", Glyph(np.zeros((1, 1), np.uint8), 0, 0, HEIGHT * 0.4))
    if style == "typewriter":  # All its dashes are one cell wide.
        glyphs = {character: glyph for character, glyph in glyphs.items() if character not in "–—"}
    characters = frozenset(glyphs)
    if style in ("serif", "early", "blackletter"):
        shaped = ImageFont.truetype(paths[0], size)
        for letters in LIGATURES:
            if characters.issuperset(letters) and (len(paths) == 1 or letters.isascii()):
                glyphs[letters] = _render(shaped, letters, None if style == "serif" else ["dlig"])
    return Face(name, style, glyphs, characters)


def _render(font: ImageFont.FreeTypeFont, text: str, features: list[str] | None = None) -> Glyph:
    features = features if font.layout_engine == ImageFont.Layout.RAQM else None
    left, top, right, bottom = map(int, font.getbbox(text, anchor="ls", features=features))
    image = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(image).text((-left, -top), text, 255, font, anchor="ls", features=features)
    return Glyph(np.array(image), left, top, font.getlength(text, features=features))


def _same(first: Glyph, second: Glyph) -> bool:
    return first.top == second.top and np.array_equal(first.bitmap, second.bitmap)


def _stand_in(character: str, glyphs: dict[str, Glyph]) -> bool:
    """Say whether a character is drawn as its capital, as its unaccented letter or as a plainer sign."""
    others = {character.upper(), unicodedata.normalize("NFD", character)[0], *STAND_INS.get(character, "")}
    return any(_same(glyphs[character], glyphs[other]) for other in (others - {character}) & glyphs.keys())
