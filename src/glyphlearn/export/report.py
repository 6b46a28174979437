"""The HTML report of `test --report`: an evaluation, with the images that were misread or refused."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn.datasets.listing import FilePath, Listing
from glyphlearn.errors import ImageError, naming
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.export.templating import TEMPLATES
from glyphlearn.files import replacing
from glyphlearn.images.load import ImageLike, load_pages
from glyphlearn.images.png import as_png
from glyphlearn.results import Box, Result
from glyphlearn.storage.model_file import ModelFile
from glyphlearn.text import percent

MAX_SHOWN = 200  # Each list is cut to this length, so that the page stays a few megabytes.
MAX_CONFUSIONS = 40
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
    """Write the report of the `evaluation` that the `model` file got on `source` with `layout`.

    Its table has a row for each of the confidence `thresholds`.
    """
    file, now = ModelFile(model), evaluation.trade_off()
    listing = Listing.of(source, None, layout, file.options.layout)
    headline = {
        "Tested": f"{len(evaluation.taught):,}",
        "Error" if isinstance(evaluation, Evaluation) else "Character error": percent(evaluation.error),
        "Refused": percent(None if now.read is None else 1 - now.read),
        "Wrong among read": percent(now.wrong),
    }
    columns = ["Read", "Wrong among read"]
    if isinstance(evaluation, Evaluation):
        headline["False accepts" + " (est.)" * (not evaluation.untaught)] = percent(now.false_accept)
        columns.append("False accepts")
    tabled, confusions = sorted({*thresholds, now.min_confidence}), evaluation.confusions
    html = TEMPLATES.get_template("report.html").render(
        model=Path(model).name,
        headline=headline,
        min_confidence=evaluation.min_confidence,
        curve=_error_reject_curve(evaluation, sorted({*CURVE_THRESHOLDS, *tabled})),
        columns=columns,
        rows={least: map(percent, evaluation.trade_off(least)[1 : len(columns) + 1]) for least in tabled},
        confusions=Excerpt(confusions[:MAX_CONFUSIONS], len(confusions)),
        glyphs=_glyph_cards(evaluation, listing, file) if isinstance(evaluation, Evaluation) else {},
        lines=None if isinstance(evaluation, Evaluation) else _line_cards(evaluation, listing),
        errors=Excerpt(evaluation.errors[:MAX_SHOWN], len(evaluation.errors)),
    )
    with naming(path), replacing(Path(path)) as out:
        out.write(html.encode())


def _error_reject_curve(
    evaluation: Evaluation | TextEvaluation, thresholds: list[float]
) -> dict[float, tuple[float, float]]:
    """Map each threshold to the share that is refused at it, and the share of the rest that is wrong."""
    return {
        least: (1 - read, wrong)
        for least, read, wrong, _ in map(evaluation.trade_off, thresholds)
        if read is not None and wrong is not None
    }


def _glyph_cards(evaluation: Evaluation, listing: Listing, file: ModelFile) -> dict[str, Excerpt]:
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
    taught = file.examples()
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


def _line_cards(evaluation: TextEvaluation, listing: Listing) -> Excerpt:
    """Return the lines with mistakes or refusals, those with the greatest edit distance first."""
    from glyphlearn.datasets.text_images import openers

    faults = [
        (number, *line)
        for number, (text, result) in enumerate(evaluation.taught)
        for line in _faulty_lines(text, result)
    ]
    worst = sorted(faults, key=lambda fault: -Levenshtein.distance(fault[1], fault[2]))[:MAX_SHOWN]
    outcomes = (job() for job in openers(listing, lambda number, name, text, grey: (name, grey)))
    cards = {}
    for number, (name, grey) in enumerate(one for many in outcomes if isinstance(many, list) for one in many):
        for place, (_, text, guess, box) in enumerate(worst):
            if worst[place][0] == number:
                image = _embedded(_crop(grey, box), name, side=LINE_SIDE) if box else None
                cards[place] = {"name": name, "image": image, "runs": aligned_runs(text, guess)}
    return Excerpt([cards[place] for place in sorted(cards)], len(faults))


def aligned_runs(text: str, guess: str) -> list[tuple[bool, str, str]]:
    """Align two texts by edit distance. Return whether each run is equal, and its part of each text."""
    opcodes = Levenshtein.opcodes(text, guess).as_list()
    return [(kind == "equal", text[a:b], guess[c:d]) for kind, a, b, c, d in opcodes]


def _faulty_lines(text: str, result: Result) -> Iterator[tuple[str, str, Box | None]]:
    """Yield the transcription, guess and box of each line that was misread or refused.

    A page's transcription is cut into lines by aligning it with the guess.
    """
    lines = result.lines or []
    if not lines:
        yield " ".join(text.split()), "", (0, 0, *result.size) if result.size else None
        return
    guess = "\n".join(line.guess for line in lines)
    places = [len(text)] * (len(guess) + 2)
    for _, a, b, c, d in Levenshtein.opcodes(text, guess).as_list():
        places[c:d] = [min(a + step, b) for step in range(d - c)]
    starts = np.cumsum([len(line.guess) + 1 for line in lines[:-1]], dtype=int)
    cuts = [0, *(places[start - 1] for start in starts), len(text)]
    for line, (start, stop) in zip(lines, pairwise(cuts), strict=True):
        typed = " ".join(text[start:stop].split())
        if typed != line.guess or line.status != "read":
            yield typed, line.guess, line.box if len(lines) > 1 or not result.size else (0, 0, *result.size)


def _crop(grey: NDArray, box: Sequence[int]) -> NDArray:
    """Cut a box out of a (height, width) image, with a small margin."""
    left, top, right, bottom = box
    margin = (bottom - top) // 8 + 2
    return grey[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def _embedded(image: ImageLike, name: str, page: int = 1, side: int = GLYPH_SIDE) -> dict[str, str] | None:
    """Return an image's name and its PNG in Base64, or None if it can no longer be loaded."""
    with suppress(ImageError):
        png = as_png(next(load_pages(image, side, range(page - 1, page))).pixels)
        return {"name": name, "png": base64.b64encode(png).decode()}
    return None
