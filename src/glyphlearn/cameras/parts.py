"""Tell what each region holds, and fit a recogniser to each region or group of like regions."""

from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.cameras.crops import FONT, of_regions
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.readings import MOST_REPEATS
from glyphlearn.dials.dial import Dial
from glyphlearn.errors import SourceError
from glyphlearn.glyphs.recogniser import GlyphRecogniser
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.load import load_pages
from glyphlearn.lines.geometry import take_line
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.progress import Progress
from glyphlearn.registry import Options
from glyphlearn.results import UNKNOWN
from glyphlearn.segmentation.regions import Region
from glyphlearn.text import characters

NARROWEST = 0.25  # A box with less width for each character, in heights, cannot show its label as text.
LIKE_SIZE = 1.3  # Boxes whose sides differ by no more than this factor show characters of one kind.


class Part(NamedTuple):
    """A recogniser of one of `KINDS`, and the regions that it reads."""

    kind: str
    regions: list[str]
    recogniser: GlyphRecogniser | Dial | LineRecogniser


def taught_to(kind: str, regions: list[str], names: list[str], labels: list[str]) -> NDArray[np.bool_]:
    """Return a mask of the examples that a part learns from. Only glyphs have a class for what to refuse."""
    own = of_regions(names, regions) | np.array(
        [kind == "line" and name.startswith(FONT) for name in names], bool
    )
    return own & np.array([kind == "glyph" or label != UNKNOWN for label in labels], bool)


def fit_parts(examples: Examples, regions: list[Region], options: Options, progress: Progress) -> list[Part]:
    """Each dial has a recogniser of its own. All lines share one, as do characters in boxes of like size."""

    def own(kind: str, names: list[str]) -> Examples:
        return examples.only(taught_to(kind, names, examples.names, examples.labels))

    parts, lines, glyphs = [], [], list[tuple[Region, str | None, list[str]]]()
    for done, region in enumerate(regions):
        progress("Looking at the regions", done / len(regions))
        if not (labels := (labelled := own("dial", [region.name])).labels):
            raise SourceError(
                f"there is nothing to teach for the region {region.name}: no frame that could be read has a "
                "label for it. Give it a column in the table, or take it out of the regions"
            )
        if region.holds in (None, "dial") and (dial := Dial.fit(labelled, region.holds == "dial")):
            parts.append(Part("dial", [region.name], dial))
        elif region.holds == "dial":
            raise SourceError(
                f"no needle in the region {region.name} turns with its labels. They must be numbers, on an "
                "even scale; check them, and teach frames with more different values"
            )
        elif region.holds == "line" or (not region.holds and _is_text(region, labels)):
            lines.append(region.name)
        else:
            script = _script(labels)
            group = next(
                (names for first, its, names in glyphs if script and its == script and _alike(first, region)),
                None,
            )
            if group is None:
                glyphs.append((region, script, group := []))
            group.append(region.name)
    if examples.drawn.any() and not lines:
        raise SourceError("a font teaches the regions that hold lines, and there is none")
    for *_, names in glyphs:
        crops = own("glyph", names)
        reduced = [next(load_pages(crop, MAX_SIDE)) for crop in _pixels(crops)]
        parts.append(
            Part(
                "glyph",
                names,
                GlyphRecogniser.fit(replace(crops, pictures=ImageBatch.of(reduced)), options, progress),
            )
        )
    if lines:
        crops = own("line", lines)
        greys = ImageBatch.of_grey(
            parallel_map(lambda crop: take_line(to_grey(crop))[0].grey, _pixels(crops))
        )
        parts.append(
            Part(
                "line",
                lines,
                LineRecogniser.fit(replace(crops, pictures=greys), replace(options, method="auto"), progress),
            )
        )
    order = [region.name for region in regions]
    return sorted(parts, key=lambda part: order.index(part.regions[0]))


def _pixels(examples: Examples) -> list[NDArray[np.uint8]]:
    return [examples.pictures.picture(index).pixels for index in range(len(examples))]


def _is_text(region: Region, labels: list[str]) -> bool:
    """Whether the labels spell what the box shows: they fit in it, and they are values or seldom recur."""
    lengths, (width, height) = [len(characters(label)) for label in labels], region.size
    if max(lengths) < 2 or width < NARROWEST * median(lengths) * height:
        return False
    values = sum(not any(map(str.isalpha, label)) or sum(map(str.isdigit, label)) > 1 for label in labels)
    return 2 * values > len(labels) or (width > height and len(set(labels)) > len(labels) / MOST_REPEATS)


def _script(labels: list[str]) -> str | None:
    """Return "digits" or "letters" if each label is one of them, as those look the same in any region."""
    if any(len(characters(label)) > 1 for label in labels):
        return None
    return "digits" if all(map(str.isdigit, labels)) else "letters" if all(map(str.isalpha, labels)) else None


def _alike(one: Region, other: Region) -> bool:
    return bool(np.abs(np.log(np.divide(one.size, other.size))).max() <= np.log(LIKE_SIZE))
