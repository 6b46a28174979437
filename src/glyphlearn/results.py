"""What reading gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from glyphlearn.errors import ImageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Status = Literal["read", "unknown", "ambiguous", "blank", "mismatch", "error"]

Box = tuple[int, int, int, int]  # left, top, right and bottom, in the upright source image's pixels
Points = tuple[tuple[int, int], ...]  # x and y of each, in the same pixels

REFUSED = "\N{REPLACEMENT CHARACTER}"
UNKNOWN = "_unknown"  # the label of things to refuse


class Alternative(NamedTuple):
    """A runner-up, and the probability that it is the right reading."""

    text: str
    confidence: float


class ImagePage(NamedTuple):
    """An image file and, if it has several pages, the number of one, from 1."""

    file: str
    page: int | None


@dataclass(slots=True)
class Char:
    """A character, with any combining marks. `text` is `guess`, or U+FFFD if it is refused."""

    text: str
    guess: str
    confidence: float
    box: Box


@dataclass(slots=True)
class Word:
    """Its `chars` are in reading order."""

    text: str
    guess: str
    confidence: float
    box: Box
    chars: list[Char]


@dataclass(slots=True)
class Line:
    """Its `words` are in reading order. `region` names the box that it was read in, if regions were given.

    A line of a page has the `id` of itself and of its `block`, the polygon of its `outline`, and the points
    of its `baseline`.
    """

    text: str | None
    guess: str
    confidence: float
    box: Box
    words: list[Word]
    status: Status
    region: str | None = None
    id: str | None = None
    block: str | None = None
    outline: Points = ()
    baseline: Points = ()


@dataclass(slots=True)
class Result:
    """The reading of one image, or of one page of a file that has several.

    `text` is the label if `status` is "read", and otherwise None. `guess` is the best label whatever the
    status, and `confidence` is the probability that it is right. `nearest` names the taught example that is
    most like the image. `file` is None for an image that came as an array or a Pillow image.

    For a line or a page, `text` has U+FFFD at each refused character, `lines` has the details, and `size`
    is the image's width and height. If the image could not be read, `message` says why, and `error` has
    the path and the cause apart. If `file` is an ALTO or PAGE file, `image` is what its lines were read on.

    For a glyph that was inspected, `departure` is a grid over the image of how far each place is from what
    was taught. A place over 1 is a flaw.
    """

    status: Status
    text: str | None = None
    guess: str | None = None
    confidence: float = 0.0
    alternatives: tuple[Alternative, ...] = ()
    nearest: str | None = None
    file: str | None = None
    page: int | None = None
    message: str | None = None
    lines: list[Line] | None = None
    size: tuple[int, int] | None = None
    image: ImagePage | None = None
    error: ImageError | None = field(default=None, compare=False, repr=False)
    departure: "NDArray | None" = field(default=None, compare=False, repr=False)

    def failed(self, error: ImageError) -> Self:
        """Record why the image could not be read, and return this result."""
        self.status, self.message, self.error = "error", str(error), error
        return self

    def rename(self, file: str | None) -> None:
        """Give the result another `file`, which its error then names too."""
        self.file = file
        if self.error:
            self.failed(self.error.at(file or "image"))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as `--format jsonl` prints them."""
        fields: dict[str, Any] = {"file": self.file} | ({"page": self.page} if self.page else {})
        if self.image:
            fields["image"] = self.image._asdict()
        fields |= {
            "status": self.status,
            "text": self.text,
            "guess": self.guess,
            "confidence": self.confidence,
        }
        if self.lines is None:
            fields["alternatives"] = [alternative._asdict() for alternative in self.alternatives]
            fields["nearest"] = self.nearest
        else:
            fields["lines"] = [_line_dict(line) for line in self.lines]
        return fields | ({"message": self.message} if self.message else {})

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """Rebuild a result from what `to_dict` gives, with or without a `size`."""
        result = cls(**fields)
        result.alternatives = tuple(Alternative(**each) for each in fields.get("alternatives", ()))
        if "lines" in fields:
            result.lines = [_part_from(line) for line in fields["lines"]]
        if size := fields.get("size"):
            result.size = size[0], size[1]
        if image := fields.get("image"):
            result.image = ImagePage(**image)
        return result

    def on_image(self) -> Self:
        """Return the result as if its image had been given, and not the XML file that marks its lines."""
        return replace(self, file=self.image.file, page=self.image.page, image=None) if self.image else self


def box_around(parts: Iterable[Line | Word | Char]) -> Box:
    lefts, tops, rights, bottoms = zip(*(part.box for part in parts), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def bounds(points: Points) -> Box:
    """Return the smallest box that holds the points."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def corners(box: Box) -> Points:
    """Return a box's corners, clockwise from its top left."""
    left, top, right, bottom = box
    return (left, top), (right, top), (right, bottom), (left, bottom)


def _line_dict(line: Line) -> dict[str, Any]:
    """Convert by hand, as `dataclasses.asdict` takes a fifth as long as reading does."""

    def common(part: Line | Word | Char) -> dict[str, Any]:
        return {"text": part.text, "guess": part.guess, "confidence": part.confidence, "box": list(part.box)}

    words = [common(word) | {"chars": list(map(common, word.chars))} for word in line.words]
    names = {"region": line.region, "id": line.id, "block": line.block}
    place = names | {"outline": list(map(list, line.outline)), "baseline": list(map(list, line.baseline))}
    return common(line) | {"words": words, "status": line.status} | {k: v for k, v in place.items() if v}


def _part_from(fields: dict[str, Any]) -> Any:
    kind: Any = Line if "words" in fields else Word if "chars" in fields else Char
    parts = {key: list(map(_part_from, fields[key])) for key in ("words", "chars") if key in fields}
    points = {key: tuple(map(tuple, fields[key])) for key in ("outline", "baseline") if key in fields}
    return kind(**fields | parts | points | {"box": tuple(fields["box"])})
