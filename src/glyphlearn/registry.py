"""The `Recogniser` protocol, and the tables of what implements it. A row is imported on first use."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from glyphlearn.constraints.constraint import Constraint
    from glyphlearn.datasets.examples import Examples
    from glyphlearn.datasets.listing import FilePath
    from glyphlearn.evaluation.summary import Summary
    from glyphlearn.glyphs.classifier import Classifier
    from glyphlearn.images.image_batch import ImageBatch
    from glyphlearn.images.picture import Picture
    from glyphlearn.lines.decoder import LineModel
    from glyphlearn.progress import Progress
    from glyphlearn.results import Result
    from glyphlearn.segmentation.form import Form
    from glyphlearn.stored import Stored

T = TypeVar("T")

BatchReader = Callable[["ImageBatch"], "list[Result]"]  # It can be pickled, and threads may share it.


class ImageReader(NamedTuple):
    """A function that finds and reads what was taught in a whole image, and the side to reduce that to."""

    read: "Callable[[Picture], Result]"
    max_side: int


@dataclass(frozen=True)
class Options:
    """What the user chose when teaching. A model file keeps it, so that reteaching chooses the same."""

    method: str = "auto"  # a key of METHODS
    seed: int = 0
    layout: str = "glyph"  # a key of RECOGNISERS
    pretrained: str | None = None  # "off", a folder, or None for the hub; it is the one that is not stored
    form: "Form | None" = None  # the regions and their reference, for the layout "regions"


class Recogniser(Protocol):
    """Everything that is fitted to a model's examples. `Model`, storage and reading know it only by this."""

    @property
    def min_confidence(self) -> float:
        """The default threshold for refusing."""

    @property
    def labels(self) -> list[str]:
        """The classes or characters that it tells apart, in order."""

    @property
    def uses_pretrained(self) -> bool:
        """Whether it needs PP-OCRv6 to read."""

    @classmethod
    def fit(cls, examples: "Examples", options: Options, progress: "Progress") -> Self:
        """Train on the examples. The same examples and options give the same arrays."""

    def glyph_reader(self, constraint: "Constraint", min_confidence: float | None) -> BatchReader | None:
        """Return a function that reads each image as one glyph, or None if it reads only text."""

    def image_reader(
        self, constraint: "Constraint", min_confidence: float | None, regions: "FilePath | None"
    ) -> ImageReader | None:
        """Return its way of reading whole images, or None if it leaves finding the text to `segment`.

        `regions` is a file of them, if the user gave one.
        """

    def line_model(self, examples: "Callable[[], Examples]") -> "LineModel":
        """Return what the decoder needs to read lines. Calling `examples` unpacks the taught examples."""

    def summary(self, labels: list[str]) -> "Summary":
        """Report how it did on left-out examples, given each example's label."""

    def false_accept(self, min_confidence: float) -> float | None:
        """Estimate the share of images of untaught classes that would be read, if it can."""

    @classmethod
    def versions(cls, options: Options) -> list[int]:
        """Return the versions of its stored arrays. A model file with other versions is retaught."""

    def to_arrays(self) -> "dict[str, NDArray]":
        """Return the arrays to store."""

    @classmethod
    def from_arrays(cls, stored: "Stored", names: list[str], labels: list[str], options: Options) -> Self:
        """Restore it from checked arrays, and each example's name and label."""


class _Table(Mapping[str, T]):
    """Maps a name to the class at "module:Name"."""

    def __init__(self, rows: dict[str, str]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> T:
        return resolve_name(self._rows[name])

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


# By what each example shows.
RECOGNISERS: Mapping[str, type[Recogniser]] = _Table(
    {
        "glyph": "glyphlearn.glyphs.recogniser:GlyphRecogniser",
        "line": "glyphlearn.lines.recogniser:LineRecogniser",
        "photo": "glyphlearn.photos.recogniser:PhotoRecogniser",
        "regions": "glyphlearn.cameras.recogniser:CameraRecogniser",
    }
)

# By the name that `--method` takes. The glyph recogniser adds calibration and refusal to each.
METHODS: "Mapping[str, type[Classifier]]" = _Table(
    {
        "auto": "glyphlearn.glyphs.ensemble:Ensemble",
        "pcnc": "glyphlearn.papers.pcnc.method:Pcnc",
        "lira": "glyphlearn.papers.pcnc.method:Lira",
        "som": "glyphlearn.papers.som.method:Som",
        "lvq": "glyphlearn.papers.radial.method:Lvq",
        "mlvq": "glyphlearn.papers.radial.method:Mlvq",
        "tlvq": "glyphlearn.papers.radial.method:Tlvq",
        "gng": "glyphlearn.papers.gng.method:Gng",
        "art": "glyphlearn.papers.art.method:Art",
    }
)
