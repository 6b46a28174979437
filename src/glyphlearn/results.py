"""What reading gives."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

Status = Literal["read", "unknown", "ambiguous", "blank", "mismatch", "error"]

Box = tuple[int, int, int, int]  # left, top, right and bottom, in the upright source image's pixels

REFUSED = "\N{REPLACEMENT CHARACTER}"


class Alternative(NamedTuple):
    """A runner-up, and the chance that it is the right reading."""

    text: str
    confidence: float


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
    """Its `words` are in reading order. `region` names the box that it was read in, if regions were given."""

    text: str | None
    guess: str
    confidence: float
    box: Box
    words: list[Word]
    status: Status
    region: str | None = None


@dataclass(slots=True)
class Result:
    """The reading of one image, or of one page of a file that has several.

    `text` is the label if `status` is "read", and otherwise None. `guess` is the best label whatever the
    status, and `confidence` is the chance that it is right. `nearest` names the taught example that is
    most like the image. `file` is None for an image that came as an array or a Pillow image.

    For a line or a page, `text` has U+FFFD at each refused character, `lines` has the details, and `size`
    is the image's width and height.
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

    def to_dict(self) -> dict[str, Any]:
        """As `--format jsonl` prints it."""
        return {
            "file": self.file,
            **({"page": self.page} if self.page else {}),
            "status": self.status,
            "text": self.text,
            "guess": self.guess,
            "confidence": self.confidence,
            **(
                {
                    "alternatives": [alternative._asdict() for alternative in self.alternatives],
                    "nearest": self.nearest,
                }
                if self.lines is None
                else {"lines": [asdict(line, dict_factory=_without_no_region) for line in self.lines]}
            ),
            **({"message": self.message} if self.message else {}),
        }


def _without_no_region(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        key: list(value) if key == "box" else value
        for key, value in items
        if (key, value) != ("region", None)
    }
