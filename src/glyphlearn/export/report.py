"""What `test --report` shows: an evaluation with the pictures of what went wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn.datasets.listing import FilePath, Listing
from glyphlearn.errors import ImageError, naming
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.export.report_parts import (
    Html,
    differences,
    figures,
    page,
    picture,
    table,
    tag,
    trade_off_chart,
)
from glyphlearn.files import replacing
from glyphlearn.images.load import ImageLike, load_pages
from glyphlearn.images.png import as_png
from glyphlearn.results import Box, Result
from glyphlearn.storage.model_file import ModelFile
from glyphlearn.text import percent

SHOWN = 200  # in each list, so that the page stays a few megabytes
CONFUSIONS = 40
GLYPH_SIDE, LINE_SIDE = 96, 1_200
CURVE = [*np.linspace(0, 0.9, 19), 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999]


def write_report(
    path: FilePath,
    evaluation: Evaluation | TextEvaluation,
    model: FilePath,
    source: Any,
    layout: str | None = None,
    thresholds: Iterable[float] = (),
) -> None:
    """`evaluation` is what the `model` file gave on `source` with `layout`. `thresholds` are tabled."""
    file, now = ModelFile(model), evaluation.trade_off()
    listing = Listing.of(source, None, layout, file.options.layout)
    headline = {
        "Tested": f"{len(evaluation.taught):,}",
        "Error" if isinstance(evaluation, Evaluation) else "Character error": percent(evaluation.error),
        "Refused": percent(None if now.read is None else 1 - now.read),
        "Wrong among read": percent(now.wrong),
    }
    if isinstance(evaluation, Evaluation):
        headline["False accepts" + " (est.)" * (not evaluation.untaught)] = percent(now.false_accept)
    parts = [
        figures(headline),
        *_trade_off(evaluation, sorted({*thresholds, now.min_confidence})),
        *_confusions(evaluation),
        *(
            _glyphs(evaluation, listing, file)
            if isinstance(evaluation, Evaluation)
            else _lines(evaluation, listing)
        ),
    ]
    if errors := [tag("small", result.message) for result in evaluation.errors]:
        parts += _section("Files that could not be read", errors[:SHOWN], len(errors), "panel lines")
    with naming(path), replacing(Path(path)) as out:
        out.write(page(f"Test of {Path(model).name}", parts).encode())


def _section(title: str, shown: list[Html], total: int, style: str) -> Iterator[Html]:
    yield tag("h2", f"{title} ({total:,})")
    if len(shown) < total or not total:
        yield tag("p", f"The first {len(shown):,} are shown." if total else "None.", class_="note")
    if shown:
        yield tag("div", *shown, class_=style)


def _trade_off(evaluation: Evaluation | TextEvaluation, thresholds: list[float]) -> Iterator[Html]:
    points = {
        least: (1 - read, wrong)
        for least, read, wrong, _ in map(evaluation.trade_off, sorted({*CURVE, *thresholds}))
        if read is not None and wrong is not None
    }
    header = ["--min-confidence", "Read", "Wrong among read", "False accepts"]
    header = header if isinstance(evaluation, Evaluation) else header[:-1]
    rows = [
        [f"{least:g}", *map(percent, evaluation.trade_off(least)[1 : len(header)])] for least in thresholds
    ]
    yield tag("h2", "Refusing against erring")
    yield tag(
        "div",
        trade_off_chart(list(points.values()), points.get(evaluation.min_confidence)),
        table(header, rows, thresholds.index(evaluation.min_confidence)),
        class_="panel",
    )


def _confusions(evaluation: Evaluation | TextEvaluation) -> Iterator[Html]:
    def shown(label: str) -> Html:
        return tag("b", tag("bdi", label)) if label.strip() else tag("i", "space" if label else "nothing")

    confusions = evaluation.confusions
    items = [
        tag("div", shown(label), " read as ", shown(guess), tag("small", f" \N{MULTIPLICATION SIGN}{times}"))
        for label, guess, times in confusions[:CONFUSIONS]
    ]
    return _section("Confusions", items, len(confusions), "panel confusions")


def _glyphs(evaluation: Evaluation, listing: Listing, file: ModelFile) -> Iterator[Html]:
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

    def card(label: str, result: Result) -> Html:
        name, image = origins[id(result)]
        place = by_name.get((result.nearest or "", result.guess or ""), by_label.get(result.guess or ""))
        alike = "" if place is None else _picture(taught.pictures.picture(place).pixels, taught.names[place])
        said = f"{result.status}, {result.confidence:.0%} sure"
        return tag(
            "figure",
            tag("div", _picture(image, name, result.page or 1), tag("small", "is "), tag("b", label)),
            tag("div", alike, tag("small", "taken for "), tag("b", result.guess or "-")),
            tag("figcaption", said, tag("div", name), class_="note"),
        )

    read = [pair for pair in evaluation.taught if pair[1].status == "read"]
    lists = {
        "Read wrongly": [(label, result) for label, result in read if result.guess != label],
        "Refused": [pair for pair in evaluation.taught if pair[1].status != "read"],
    }
    if evaluation.untaught:
        lists["Read, though not taught"] = [pair for pair in evaluation.untaught if pair[1].status == "read"]
    for title, pairs in lists.items():
        pairs.sort(key=lambda pair: (pair[1].guess == pair[0], -pair[1].confidence))
        yield from _section(title, [card(*pair) for pair in pairs[:SHOWN]], len(pairs), "glyphs")


def _lines(evaluation: TextEvaluation, listing: Listing) -> Iterator[Html]:
    from glyphlearn.datasets.text_images import openers

    faults = [
        (number, *line)
        for number, (text, result) in enumerate(evaluation.taught)
        for line in _faulty_lines(text, result)
    ]
    worst = sorted(faults, key=lambda fault: -Levenshtein.distance(fault[1], fault[2]))[:SHOWN]
    outcomes = (job() for job in openers(listing, lambda number, name, text, grey: (name, grey)))
    cards = {}
    for number, (name, grey) in enumerate(one for many in outcomes if isinstance(many, list) for one in many):
        for place, (_, text, guess, box) in enumerate(worst):
            if worst[place][0] == number:
                image = _picture(_around(grey, box), name, side=LINE_SIDE) if box else ""
                cards[place] = tag("figure", tag("small", name), image, differences(text, guess))
    shown = [cards[place] for place in sorted(cards)]
    return _section("Lines with mistakes or refusals, worst first", shown, len(faults), "lines")


def _faulty_lines(text: str, result: Result) -> Iterator[tuple[str, str, Box | None]]:
    """The text, guess and box of each. A page's text is cut where its alignment with the guess says."""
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


def _around(grey: NDArray, box: Sequence[int]) -> NDArray:
    left, top, right, bottom = box
    margin = (bottom - top) // 8 + 2
    return grey[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def _picture(image: ImageLike, name: str, number: int = 1, side: int = GLYPH_SIDE) -> str:
    """Nothing, if the image is no longer there."""
    with suppress(ImageError):
        return picture(as_png(next(load_pages(image, side, range(number - 1, number))).pixels), name)
    return ""
