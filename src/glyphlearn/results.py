"""What reading gives."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Status = Literal["read", "unknown", "ambiguous", "blank", "mismatch", "error"]

REFUSED = "\N{REPLACEMENT CHARACTER}"


class Alternative(NamedTuple):
    """A runner-up, and the chance that it is the right reading."""

    text: str
    confidence: float


@dataclass(slots=True)
class Result:
    """The reading of one image, or of one page of a file that has several.

    `text` is the label if `status` is "read", and otherwise None. `guess` is the best label whatever the
    status, and `confidence` is the chance that it is right. `nearest` names the taught example that is
    most like the image. `file` is None for an image that came as an array or a Pillow image.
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

    def to_dict(self) -> dict[str, Any]:
        """As `--format jsonl` prints it."""
        return {
            "file": self.file,
            **({"page": self.page} if self.page else {}),
            "status": self.status,
            "text": self.text,
            "guess": self.guess,
            "confidence": self.confidence,
            "alternatives": [alternative._asdict() for alternative in self.alternatives],
            "nearest": self.nearest,
            **({"message": self.message} if self.message else {}),
        }
