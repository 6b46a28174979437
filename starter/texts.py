"""The starter's alphabet, and random texts for lines: prose from word frequencies, readings and codes."""

import re
import string
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from random import Random

# Rare accented capitals are left out to keep the network's output small.
LETTERS = {
    "latin": string.ascii_letters
    + "àáâãäåąăæçćčďđèéêëęěìíîïłñńňòóôõöøőœřśšșťțùúûüůűýźżžßſẽĩũāēīūğışþðÀÁÄÅÆÇČÈÉÍŁÑÓÖØŒŚŠÜŽİ",
    "greek": "αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ",
    "cyrillic": "абвгдеёжзийклмнопрстуфхцчшщъыьэюяєіїґђјљњћџАБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯЄІЇЂЈЉЊЋ",
}
SIGNS = string.digits + string.punctuation + "“”‘’«»„–—§°€£×±¶†©¿¡•№"
ALPHABET = list(" " + SIGNS + "".join(LETTERS.values()))

# Each language's share of the lines in its script. "sh" is Serbo-Croatian, and "sr" the same in Cyrillic.
LANGUAGES: dict[str, dict[str, float]] = {
    "latin": {"en": 28, "fr": 15, "de": 13, "es": 6, "it": 5, "la": 5, "pt": 3, "nl": 3, "pl": 4, "cs": 4}
    | {"sv": 2, "da": 1.5, "nb": 1, "fi": 1, "hu": 2, "ro": 2, "sh": 1.5, "tr": 2, "is": 0.7, "lv": 0.7},
    "greek": {"el": 1},
    "cyrillic": {"ru": 52, "uk": 20, "sr": 16, "bg": 12},
}
OLD_LANGUAGES = {"de": 30, "la": 30, "fr": 13, "en": 13, "nl": 7, "it": 4, "es": 3}

QUOTES = {"de": ["„“", "»«"], "pl": ["„”"], "cs": ["„“"], "en": ["“”", "‘’", "''"]}
UNSTRESSED = str.maketrans("άέήίόύώ", "αεηιουω")  # Greek in capitals has no accents.
SERBIAN = str.maketrans("abvgdđežzijklmnoprstćufhcčš", "абвгдђежзијклмнопрстћуфхцчш")
# wordfreq has no Latin, so it is made from particles, and from stems with endings.
LATIN_PARTICLES = """
    et in est non ad ut cum quod qui sed de quae si ex per a ab aut esse enim hoc sunt nec quam etiam autem
    vel atque se pro quia eius nisi sicut inter tamen ita ergo ipse quidem haec sub nihil super igitur neque
    quoque apud post sine nos vobis ubi iam propter secundum quibus omnia hæc quæ
""".split()
LATIN_STEMS = """
    de domin homin anim corpor tempor verb reg grati natur caus part loc nomin oper virtut fili sanct magn
    bon mult ver terr cael cœl aqu libr leg civit popul bell urb fid spirit ecclesi philosoph ration
    sapienti glori iustiti host exempl histori litter scriptur princip consili offici fortun miser human
    divin public præsent quaestion sententi dic fac hab vid ven mitt scrib ag pon cred intellig respond
""".split()
LATIN_ENDINGS = "us um i o a ae æ am is os as orum arum em es e ibus it unt ere atur ens ium isque".split()
PATTERNS = [
    *["9", "19", "19", "199", "1999", "year", "year", "year,", "(year)", "year–99", "19-19", "[19]", "(1)"],
    *["p. 19", "19.", "1.9", "9.99", "19,99", "1,999", "19%", "§ 19", "19°", "$19.99", "£19", "19 €"],
    *["A.", "A. A.", "AAA", "roman", "roman.", "date", "19:99", "1/1", "19×19", "±0.9", "№ 19", "#19"],
    *["a = 19", "a + a", "a < 1", "a > 9", "~19", "a^1", "{a}", "© year", "&", "&", "–", "—", "-", "(a)"],
]
WORD_PATTERNS = "w* w† w_w w@w.w w/w w\\w `w` <w> {w} [w] w|w ¿w? ¡w! w—w w... ¶_w •_w *_w".split()
UNITS = ["kWh", "kW", "V", "A", "mA", "Hz", "kg", "g", "L", "m3", "°C", "%", "bar", "rpm", "€", "$", "min"]
MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()


class Lexicon:
    """One language's words, to be sampled by frequency."""

    def __init__(self, frequencies: dict[str, float]) -> None:
        self.words = list(frequencies)
        # The lists lack the long tail of rare words, which a flatter distribution makes up for.
        self.cumulative = list(accumulate(frequency**0.85 for frequency in frequencies.values()))

    def word(self, rng: Random) -> str:
        """Return a word by its frequency."""
        return rng.choices(self.words, cum_weights=self.cumulative)[0]


class Texts:
    """Random prose, from the word lists that `fetch` put in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.lexicons = {
            language: Lexicon(_frequencies(Path(folder), language, script))
            for script, languages in LANGUAGES.items()
            for language in languages
        }
        # For each language, the words of its whole script, grouped by their letters beyond ASCII.
        self.by_letter: dict[str, list[list[str]]] = {}
        for script, languages in LANGUAGES.items():
            words = [word for name in languages for word in self.lexicons[name].words if not word.isascii()]
            words += [word.translate(UNSTRESSED).upper() for word in words]
            words = list(filter(set(LETTERS[script]).issuperset, words))
            groups = [
                [word for word in words if letter in word] for letter in LETTERS[script] if letter > "z"
            ]
            self.by_letter |= {name: list(filter(None, groups)) for name in languages}

    def line(
        self,
        rng: Random,
        language: str,
        length: int,
        characters: frozenset[str],
        old: bool = False,
        capitals: float = 0.05,
        rare: float = 0.12,
    ) -> str:
        """Return a line of about `length` characters, all of them among `characters`.

        `old` asks for the spelling of early print, `capitals` is the probability of a line in capitals, and
        `rare` sets how often a word or a sign is chosen for the sake of a rare character.
        """
        upper = rng.random() < capitals
        titles = 0.8 if rng.random() < 0.08 else 0.3 if language == "de" else 0.08
        apostrophe = rng.choice("'’") if "’" in characters else "'"
        text, opening = "", rng.random() < 0.3
        hyphenate = "-" in characters and rng.random() < 0.4
        for _ in range(200):
            word = self.lexicons[language].word(rng)
            if not old and rng.random() < rare * (0.5 if language in LANGUAGES["latin"] else 1):
                word = rng.choice(rng.choice(self.by_letter[language]))
            elif opening or rng.random() < titles:
                word = word.capitalize()
            word = self._punctuate(rng, word, language, rare).replace("'", apostrophe)
            if upper:
                word = word.translate(UNSTRESSED).upper()
            elif old:
                word = _old_spelling(rng, word, language, characters)
            if not characters.issuperset(word):
                continue
            room = length - len(text)
            if text and 2 <= room < len(word) - 2 and word[: room + 1].isalpha() and hyphenate:
                word = word[:room] + "-"
            text += word + " "
            opening = word[-1] in ".?!"
            if len(text) > length:
                break
        return text.strip()

    def _punctuate(self, rng: Random, word: str, language: str, rare: float) -> str:
        """Return the word, now and then with punctuation, or replaced by a number or a reference."""
        lexicon, chance = self.lexicons[language], rng.random()
        if chance < 0.04 + rare / 4:
            pattern = rng.choice(PATTERNS)
            if language in LANGUAGES["latin"] or not re.search("[aA]", pattern):
                word = fill(rng, pattern)
        elif chance < 0.04 + rare / 2:
            pattern = re.sub("(?<!w)_", " ", rng.choice(WORD_PATTERNS))
            word = re.sub("w", lambda _: lexicon.word(rng), pattern)
        elif chance > 0.975:
            left, right = tuple(rng.choice([*QUOTES.get(language, ["«»", "“”"]), '""', "()"]))
            word = rng.choice([left + word + right, left + word + right, left + word, word + right])
        elif chance > 0.96:
            word += "-" + lexicon.word(rng)
        elif chance > 0.88 and language in ("fr", "it") and word[0] in "aeiouéh":
            word = rng.choice(["l", "l", "d", "d", "qu", "n", "s", "L"]) + "'" + word
        if rng.random() < 0.17 and word[-1] not in ".,!?&–—-":
            mark = pick(rng, {",": 48, ".": 32, ";": 6, ":": 6, "?": 4, "!": 4})
            word += " " + mark if language == "fr" and mark not in ",." and rng.random() < 0.6 else mark
        return word


def pick(rng: Random, weights: Mapping[str, float]) -> str:
    """Return one of the keys, with a probability in proportion to its value."""
    return rng.choices(list(weights), list(weights.values()))[0]


def fill(rng: Random, pattern: str) -> str:
    """Fill a pattern, in which 9 is a digit, 1 is a digit but zero, and A and a are letters of that case."""
    sets = {"9": string.digits, "1": "123456789", "A": string.ascii_uppercase, "a": string.ascii_lowercase}

    def replace(match: re.Match[str]) -> str:
        if match[0] == "year":
            return str(rng.randint(1450, 2040))
        if match[0] == "roman":
            tens = rng.choice(["", "", "X", "XX", "XL", "LX", "C", "MDC"])
            return tens + rng.choice(["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X"])
        return date(rng) if match[0] == "date" else rng.choice(sets[match[0]])

    return re.sub("year|roman|date|[91Aa]", replace, pattern)


def date(rng: Random) -> str:
    """Return a date in one of the usual orders."""
    day, month, year = f"{rng.randint(1, 31):02}", f"{rng.randint(1, 12):02}", str(rng.randint(1985, 2049))
    year = year[rng.choice([0, 2]) :]
    parts = rng.choice([(day, month, year), (year, month, day)] * 3 + [(month, year)])
    if rng.random() < 0.12:
        return rng.choice([" ", "", "-"]).join([day, rng.choice(MONTHS), year])
    return rng.choice("....///-- ").join(parts)


def reading(rng: Random) -> str:
    """Return what a numeric display might show: a count, a measurement, a price or a time."""
    if rng.random() < 0.08:
        return ":".join(f"{rng.randint(0, limit):02}" for limit in [23, 59, 59][: rng.choice([2, 2, 3])])
    whole = fill(rng, "1" + "9" * rng.choice([0, 1, 1, 2, 2, 3, 4, 5]))
    if rng.random() < 0.22:
        whole = whole.zfill(rng.randint(4, 8))
    if len(whole) < 3 or rng.random() < 0.45:
        fraction = fill(rng, rng.choice(["9", "9", "99", "99", "99", "999", "00", "0"]))
        whole = ("0" if rng.random() < 0.06 else whole) + rng.choice("......,") + fraction
    return "-" + whole if rng.random() < 0.07 else whole


def code(rng: Random) -> str:
    """Return what might be marked on a product: a date, a lot or serial number, or a price."""
    chance = rng.random()
    if chance < 0.35:
        return date(rng)
    if chance < 0.45:
        return rng.choice(["EXP ", "BB ", "MFG ", "EXP:", "MHD ", "USE BY ", "P:", "E "]) + date(rng)
    if chance < 0.57:
        return fill(rng, rng.choice(["19.99", "1,99", "$19.99", "€1.99", "£1.99", "19:99", "199 g", "1.999"]))
    groups = [
        "".join(rng.choices("9A", [3, 2], k=rng.randint(2, 6))) for _ in range(rng.choice([1, 2, 2, 3]))
    ]
    prefix = rng.choice(["", "", "", "", "", "L", "LOT ", "SN ", "No.", "#"])
    return prefix + fill(rng, rng.choice("-- /.").join(groups)[:12].strip())


def _frequencies(folder: Path, language: str, script: str) -> dict[str, float]:
    """Return the frequencies of those words of a language that its script's letters can spell."""
    if language == "la":
        inflected = {stem + ending: 1.0 for stem in LATIN_STEMS for ending in LATIN_ENDINGS}
        return inflected | {word: 400 / (rank + 4) for rank, word in enumerate(LATIN_PARTICLES)}
    rows = (folder / "words" / f"{'sh' if language == 'sr' else language}.tsv").read_text(encoding="utf-8")
    # wordfreq folds case, which loses the final sigma and the sharp s.
    if language == "el":
        rows = rows.replace("σ\t", "ς\t")
    elif language == "de":
        rows = re.sub(
            "(ie|ei|gr[oöüu]|stra|[mp]a(?=ss[\tn])|fu|sto|blo|^(?:dr)?[aä]u)ss", r"\1ß", rows, flags=re.M
        )
    elif language == "sr":
        rows = rows.replace("lj", "љ").replace("nj", "њ").replace("dž", "џ")
    letters = set(LETTERS[script] + "'")
    frequencies = {}
    for row in rows.splitlines():
        word, frequency = row.split("\t")
        word = word.translate(SERBIAN) if language == "sr" else word
        elided = language in ("fr", "it") and word in ("l", "d", "qu", "n", "s", "c", "j", "m", "t")
        if letters.issuperset(word) and not elided:
            frequencies[word] = float(frequency)
    return frequencies


def _old_spelling(rng: Random, word: str, language: str, characters: frozenset[str]) -> str:
    """Respell a word with the long s, u for v, the virgule and the mark for an omitted nasal."""
    if "ſ" in characters:
        word = re.sub(r"s(?=[^\W\d])", "ſ", word)
    if rng.random() < 0.3:
        word = re.sub("^u", "v", re.sub("(?<=.)v", "u", word))
    if rng.random() < 0.15:
        word = word.replace(",", "/")
    if rng.random() < (0.35 if language == "la" else 0.1):
        marked = dict(zip("aeiou", "ãẽĩõũ", strict=True))
        short = re.sub("([aeiou])[mn](?![aeiou])", lambda match: marked[match[1]], word, count=1)
        word = short if characters.issuperset(short) else word
    return word
