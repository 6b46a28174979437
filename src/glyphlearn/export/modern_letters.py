"""Replace historical and typographic forms of letters with those that people type into a search box."""

import re
import unicodedata
from functools import cache

# Unicode's compatibility mappings undo these scripts' ligatures and variants, such as the long s. Elsewhere
# they would split today's letters, as in Thai, or turn a power into a digit.
VARIANTS = ("LATIN", "GREEK", "HEBREW", "ARABIC", "MODIFIER LETTER SMALL")
WIDE_VARIANTS = ("FULLWIDTH LATIN", "FULLWIDTH DIGIT")
# Unicode has no mapping for these. Abbreviations are not here, as what they stand for depends on the word.
OLD_FORMS = {
    **dict(zip("ꝛꝺꝼᵹꞃꞅꞇꝚꝹꝻꝽꞂꞄꞆ", "rdfgrstRDFGRST", strict=True)),
    **{"ꜳ": "aa", "ꜵ": "ao", "ꜷ": "au", "ꜹ": "av", "ꜽ": "ay", "ꝏ": "oo", "ꜩ": "tz", "ỻ": "ll", "ᵫ": "ue"},
    **{"\N{DOUBLE OBLIQUE HYPHEN}": "-", "\N{SOFT HYPHEN}": "-", "\N{HYPHEN}": "-"},
    # The private code points that the Medieval Unicode Font Initiative gives to common printed forms.
    **{"\ue42c": "ä", "\ue644": "ö", "\ue72b": "ü", "\uf502": "ch", "\ueec4": "ck", "\ueec5": "ct"},
    **{"\uf4f9": "ll", "\ueba2": "si", "\ueba3": "sl", "\ueba6": "ss", "\ueba7": "ssi", "\ueada": "st"},
    "\ueedc": "tz",
}
_OLD_UMLAUT = re.compile("(?<=[aouAOU])\N{COMBINING LATIN SMALL LETTER E}")
_OLD_HYPHEN = re.compile(r"(?<=\w)¬$")  # Transcribers' sign for a word that goes on in the next line.


def modern_letters(word: str) -> str:
    """Return a word in today's letters. Its spelling, accents and abbreviations stay."""
    if word.isascii():
        return word
    word = _OLD_HYPHEN.sub("-", _OLD_UMLAUT.sub("\N{COMBINING DIAERESIS}", word))
    return unicodedata.normalize("NFC", "".join(map(_modern, word)))


@cache
def _modern(point: str) -> str:
    if point.isalnum() and unicodedata.name(point, "").startswith(VARIANTS + WIDE_VARIANTS):
        point = unicodedata.normalize("NFKC", point)
    return OLD_FORMS.get(point, point)
