"""The HTML report of `test --report`: an evaluation, with the images that were misread or refused."""

import base64
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import FilePath, Listing
from glyphlearn.datasets.readings import has_shape_of_crop
from glyphlearn.errors import ImageError, naming
from glyphlearn.evaluation.frames import CameraEvaluation
from glyphlearn.evaluation.line_matching import aligned_lines, matched_lines
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.evaluation.wording import by_status, notes, trade_off_table
from glyphlearn.export.templating import TEMPLATES
from glyphlearn.files import replacing
from glyphlearn.images.load import ImageLike, load_page
from glyphlearn.images.png import as_png
from glyphlearn.results import Line, Result
from glyphlearn.storage.model_file import ModelFile
from glyphlearn.text import characters, one_line, percent

MAX_SHOWN = 200  # Each list is cut to this length, so that the page stays a few megabytes.
MAX_CONFUSIONS = 40
MAX_NAMED = 3  # Differences that are named under one line.
GLYPH_SIDE, LINE_SIDE = 96, 1_200  # Images are reduced to these sides, in pixels.
CURVE_THRESHOLDS = [*np.linspace(0, 0.9, 19), 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999]


class Excerpt(NamedTuple):
    """The items that are shown of a list, and the length of the whole list."""

    items: Sequence[object]
    total: int


def write_report(
    path: FilePath,
    evaluation: Evaluation | TextEvaluation,
    model: FilePath,
    source: Any,
    layout: str | None = None,
    thresholds: Iterable[float] = (),
) -> None:
    """Write the report of the `evaluation` that `model` (a file or "starter") got on `source`.

    `layout` is as it was tested. The table has a row for each of the confidence `thresholds`.
    """
    glyphs, lines = {}, {}
    if isinstance(evaluation, Evaluation):
        taught = ModelFile(model).examples() if Path(model).is_file() else Examples.none()
        glyphs = _glyph_cards(evaluation, Listing.of(source, None, layout), taught)
    elif isinstance(evaluation, CameraEvaluation):
        lines = _line_cards(evaluation, evaluation.listing)
    else:
        lines = _line_cards(evaluation, Listing.of(source, None, layout, "line"))
    (columns, rows), confusions = trade_off_table(evaluation, thresholds), evaluation.confusions
    html = TEMPLATES.get_template("report.html").render(
        model=Path(model).name,
        notes=notes(evaluation),
        headline=_headline(evaluation),
        min_confidence=evaluation.min_confidence,
        curve=_error_reject_curve(evaluation, sorted({*CURVE_THRESHOLDS, *rows})),
        columns=columns,
        rows=rows,
        confusions=Excerpt(confusions[:MAX_CONFUSIONS], len(confusions)),
        glyphs=glyphs,
        lines=lines,
        errors=Excerpt(evaluation.errors[:MAX_SHOWN], len(evaluation.errors)),
    )
    with naming(path), replacing(Path(path)) as out:
        out.write(html.encode())


def _headline(evaluation: Evaluation | TextEvaluation) -> dict[str, tuple[str, str]]:
    """Map the name of each main figure to its value and a remark."""
    tested = {"Tested": (f"{len(evaluation.taught):,}", by_status(evaluation.taught))}
    error = percent(evaluation.error), "of the guesses, refused or not"
    if isinstance(evaluation, Evaluation):
        now = evaluation.trade_off()
        others = by_status(evaluation.untaught) if evaluation.untaught else "estimated while teaching"
        return tested | {
            "Error": error,
            "Refused": (percent(None if now.read is None else 1 - now.read), ""),
            "Wrong among read": (percent(now.wrong), ""),
            "False accepts": (percent(now.false_accept), others),
        }
    figures = tested | {"Character error": error}
    if evaluation.given:
        figures["On the given lines"] = percent(evaluation.given.error), "without finding the lines"
    for unit, tally in evaluation.tallies.items():
        remark = f"{tally.wrong:,} wrong among {tally.read:,}"
        figures[f"{unit.capitalize()} read"] = percent(tally.shares[0]), remark
    return figures


def _error_reject_curve(
    evaluation: Evaluation | TextEvaluation, thresholds: list[float]
) -> dict[float, tuple[float, float]]:
    """Map each threshold to the share that is refused at it, and the share of the rest that is wrong."""
    return {
        least: (1 - read, wrong)
        for least, read, wrong, _ in map(evaluation.trade_off, thresholds)
        if read is not None and wrong is not None
    }


def _glyph_cards(evaluation: Evaluation, listing: Listing, taught: Examples) -> dict[str, Excerpt]:
    """Return the misread and refused glyphs by heading, each beside the nearest example of its guess."""
    # An image without a file is found by its place among those of its label.
    unfiled, sources = defaultdict(list), {}
    for name, label, image in reversed([*zip(listing.names, listing.labels, listing.images, strict=True)]):
        if isinstance(image, str):
            sources[image] = name
        else:
            unfiled[label].append((name, image))
    origins = {
        id(result): (sources.get(result.file, result.file), result.file)
        if result.file
        else unfiled[label].pop()
        for label, result in evaluation.taught + evaluation.untaught
    }
    by_label = {label: place for place, label in enumerate(taught.labels)}
    by_name = {pair: place for place, pair in enumerate(zip(taught.names, taught.labels, strict=True))}

    def card(label: str, result: Result) -> dict[str, object]:
        name, image = origins[id(result)]
        place = by_name.get((result.nearest or "", result.guess or ""), by_label.get(result.guess or ""))
        alike = (
            None if place is None else _embedded(taught.pictures.picture(place).pixels, taught.names[place])
        )
        shown = _embedded(image, name, result.page or 1)
        return {"name": name, "label": label, "result": result, "image": shown, "nearest": alike}

    read = [pair for pair in evaluation.taught if pair[1].status == "read"]
    lists = {
        "Read wrongly": [(label, result) for label, result in read if result.guess != label],
        "Refused": [pair for pair in evaluation.taught if pair[1].status != "read"],
    }
    if evaluation.untaught:
        lists["Read, though not taught"] = [pair for pair in evaluation.untaught if pair[1].status == "read"]
    for pairs in lists.values():
        pairs.sort(key=lambda pair: (pair[1].guess == pair[0], -pair[1].confidence))
    return {
        title: Excerpt([card(*pair) for pair in pairs[:MAX_SHOWN]], len(pairs))
        for title, pairs in lists.items()
    }


class _Fault(NamedTuple):
    """A true `text` and the `line` that was found for it, if any, in the evaluation's result `number`."""

    number: int
    text: str
    line: Line | None

    @property
    def guess(self) -> str:
        return one_line(self.line.guess) if self.line else ""

    @property
    def status(self) -> str:
        return self.line.status if self.line else "not found"


def _line_cards(evaluation: TextEvaluation, listing: Listing) -> dict[str, Excerpt]:
    """Return the misread and the refused lines by heading, those with the greatest edit distance first."""
    from glyphlearn.datasets.text_images import as_pages, openers

    listing = as_pages(listing) if evaluation.match_lines else listing
    pair_up = matched_lines if evaluation.match_lines else aligned_lines
    faults = [
        _Fault(number, *pair)
        for number, (text, result) in enumerate(evaluation.taught)
        for pair in pair_up(text, result.lines or [])
    ]
    faults.sort(key=lambda fault: -Levenshtein.distance(fault.text, fault.guess))
    lists = {
        "Lines read wrongly": [
            fault for fault in faults if fault.status == "read" and fault.text != fault.guess
        ],
        "Lines refused or not found": [fault for fault in faults if fault.status != "read"],
    }
    wanted, cards = defaultdict(list), dict[int, object]()
    for fault in (fault for faults in lists.values() for fault in faults[:MAX_SHOWN]):
        wanted[fault.number].append(fault)
    outcomes = (job() for job in openers(listing, lambda number, name, text, grey: (name, grey)))
    for number, (name, grey) in enumerate(one for many in outcomes if isinstance(many, list) for one in many):
        is_page = len(evaluation.taught[number][1].lines or ()) > 1 or evaluation.match_lines
        cards |= {id(fault): _line_card(fault, name, grey, is_page) for fault in wanted[number]}
    return {
        title: Excerpt([cards[id(fault)] for fault in faults[:MAX_SHOWN] if id(fault) in cards], len(faults))
        for title, faults in lists.items()
    }


def _line_card(fault: _Fault, name: str, grey: NDArray, is_page: bool) -> dict[str, object]:
    pixels = None if is_page else grey
    if fault.line and (is_page or not has_shape_of_crop((grey.shape[1], len(grey)))):  # or a whole photo
        pixels = _crop(grey, fault.line.box)
    return {
        "name": name,
        "status": fault.status,
        "image": None if pixels is None else _embedded(pixels, name, side=LINE_SIDE),
        "runs": (runs := aligned_runs(fault.text, fault.guess)),
        "named": look_alikes(runs),
        "marked": fault.line.text if fault.line and fault.line.text != fault.line.guess else None,
    }


def aligned_runs(text: str, guess: str) -> list[tuple[bool, str, str]]:
    """Align two texts by edit distance. Return whether each run is equal, and its part of each text.

    A letter keeps its marks, which could not be seen apart from it.
    """
    typed, read = characters(text), characters(guess)
    opcodes = Levenshtein.opcodes(typed, read).as_list()
    return [(kind == "equal", "".join(typed[a:b]), "".join(read[c:d])) for kind, a, b, c, d in opcodes]


def look_alikes(runs: list[tuple[bool, str, str]]) -> list[tuple[str, str]]:
    """Name both sides of each difference in one character that may not show: in script, marks or form."""

    def names(text: str) -> str:
        return " + ".join(unicodedata.name(point, f"U+{ord(point):04X}").lower() for point in text)

    pairs = (
        (names(typed), names(read))
        for equal, typed, read in runs
        if not equal and not (typed + read).isascii() and len(characters(typed)) == len(characters(read)) == 1
    )
    return list(dict.fromkeys(pairs))[:MAX_NAMED]


def _crop(grey: NDArray, box: Sequence[int]) -> NDArray:
    """Cut a box out of a (height, width) image, with a small margin."""
    left, top, right, bottom = box
    margin = (bottom - top) // 8 + 2
    return grey[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def _embedded(image: ImageLike, name: str, page: int = 1, side: int = GLYPH_SIDE) -> dict[str, str] | None:
    """Return an image's name and its PNG in Base64, or None if it can no longer be loaded."""
    with suppress(ImageError):
        png = as_png(load_page(image, side, page).pixels)
        return {"name": name, "png": base64.b64encode(png).decode()}
    return None
