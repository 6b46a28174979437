"""`teach`, `load`, and the `Model` that they give."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from glyphlearn.datasets.examples import Examples, OnError
from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import GlyphlearnError, ImageError, ModelError
from glyphlearn.evaluating import evaluate
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.evaluation.summary import Summary
from glyphlearn.images import inputs
from glyphlearn.images.load import ImageLike
from glyphlearn.progress import Progress, silent
from glyphlearn.reading.batch import Reader
from glyphlearn.reading.request import ReadingOptions, make_reader
from glyphlearn.registry import METHODS, RECOGNISERS, Options, Recogniser
from glyphlearn.results import UNKNOWN, Result
from glyphlearn.storage import model_file as storage
from glyphlearn.storage.model_file import ModelFile
from glyphlearn.storage.update_log import UpdateLog
from glyphlearn.teaching import Material, gather, revise

if TYPE_CHECKING:
    from glyphlearn.lines.decoder import LineModel

__all__ = ["Evaluation", "Model", "ReadingOptions", "Summary", "TextEvaluation", "load", "teach"]

STARTER = "starter"
RETAUGHT = (
    "%s was fitted by another version of glyphlearn, so it is retaught from its examples. "
    "To keep the result, run: glyphlearn teach --update -o MODEL"
)

logger = logging.getLogger("glyphlearn")
_reteaching = threading.Lock()


class Model:
    """Taught examples, and what was learnt from them. Get one from `teach` or `load`."""

    def __init__(
        self, examples: Examples | ModelFile, options: Options, recogniser: Recogniser | None
    ) -> None:
        self._examples, self._options, self._fitted = examples, options, recogniser
        self._log = UpdateLog()
        self._used_pretrained = False  # in the file, if another version fitted it
        self._lines: LineModel | None = None
        self._replaceable: storage.FileState | None = None  # a file known to hold no other examples

    @property
    def _recogniser(self) -> Recogniser:
        """A file from another version is retaught when it is first needed, which for `update` is never."""
        return self._fitted or self._retaught(warn=True)

    def _retaught(self, warn: bool) -> Recogniser:
        """Fit the examples of a file from another version, with PP-OCRv6 only if it was fitted with it."""
        with _reteaching:
            if self._fitted is None:
                options = self._options if self._used_pretrained else replace(self._options, pretrained="off")
                if self._used_pretrained:
                    from glyphlearn.pretrained.recogniser import Backbone

                    Backbone(options.pretrained).load()  # This raises, where teaching would do without it.
                if warn:
                    logger.warning(RETAUGHT, next(iter(self._log.stored)))
                self._fitted = _fit(self._unpacked(), options, silent)
            return self._fitted

    def upgrade(self) -> Self:
        """If another version fitted it, reteach it now and not, with a warning, when it is first used."""
        if self._fitted is None:
            self._retaught(warn=False)
        return self

    def __repr__(self) -> str:
        kind = self.layout.removesuffix("s")
        return f"<glyphlearn.Model: {len(self.labels)} labels from {len(self._examples.names)} {kind}s>"

    @property
    def labels(self) -> list[str]:
        """What the model can read, in order: its labels or, for lines, its characters."""
        return [label for label in self._recogniser.labels if label != UNKNOWN]

    @property
    def examples(self) -> dict[str, str]:
        """Each taught example's name, and its label or text."""
        return dict(zip(self._examples.names, self._examples.labels, strict=True))

    @property
    def layout(self) -> str:
        """What each example is: "glyph", "line", "photo", or "regions" for those of a fixed camera."""
        return self._options.layout

    @property
    def method(self) -> str:
        return self._options.method

    @property
    def seed(self) -> int:
        return self._options.seed

    @property
    def summary(self) -> Summary:
        """How well the model expects to do, what it confuses, and which examples look mislabelled."""
        return self._recogniser.summary(self._examples.labels)

    def read(self, image: ImageLike, **options: Unpack[ReadingOptions]) -> Result:
        """Read a file, a Pillow image or an array. One that cannot be read raises an `ImageError`.

        `layout` is "glyph", "line", "page" or "photo"; by default the model and the image's look decide.
        An answer under `min_confidence` is refused: by default 0.9 for a glyph or a value, and 0.8 for a word
        of a line. `charset`, `pattern` and `lexicon` (entries, or a file of them) steer the reading; what
        plainly contradicts them, or differs from `expect`, has the status "mismatch". `regions` is a file
        of named boxes to read.
        """
        results = self.reader(**options).results([image])
        _, result = next(results)
        if result.error:
            raise result.error
        if result.page:
            raise ImageError("the file has several pages; read it with read_many", result.file)
        return result

    def read_many(
        self,
        images: Iterable[ImageLike] | FilePath,
        *,
        jobs: int | None = None,
        scheduler: str = "threads",
        **options: Unpack[ReadingOptions],
    ) -> Iterator[Result]:
        """Read images and folders, or a (n, height, width) array, in order, on `jobs` cores (by default all).

        Each page of a file gives a result. An image that cannot be read gives one with the status "error".
        `scheduler` is "threads", "processes" (faster for many files), or the address of a Dask cluster.
        """
        return (
            result for _, result in self.reader(**options).results(inputs.expand(images), jobs, scheduler)
        )

    def reader(self, **options: Unpack[ReadingOptions]) -> Reader:
        """Check the options of `read` and prepare their constraints, once for images that come one by one."""
        return make_reader(self._recogniser, self.line_model, **options)

    def line_model(self) -> "LineModel":
        """Return what a `Decoder` needs to read lines with this model."""
        if self._lines is None:
            self._lines = self._recogniser.line_model(self._unpacked)
        return self._lines

    def test(
        self, source: Any, labels: Iterable[object] | None = None, **options: Unpack[ReadingOptions]
    ) -> Evaluation | TextEvaluation:
        """Read labelled images, given as to `teach`. Glyphs whose label was not taught should be refused.

        Pages with ALTO or PAGE files are read whole, and `given` is the evaluation of their marked lines.
        With the `layout` "line", only those are read.
        """
        return evaluate(source, labels, self._recogniser, self.layout, self._unpacked, self.reader, options)

    def update(
        self,
        source: Any = None,
        labels: Iterable[object] | None = None,
        *,
        forget: Iterable[object] | object = (),
        layout: str | None = None,
        regions: FilePath | None = None,
        font: FilePath | None = None,
        chars: str = "",
        method: str | None = None,
        seed: int | None = None,
        pretrained: FilePath | None = None,
        on_error: OnError | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Drop the labels and examples named in `forget`, add examples as `teach` takes them, and reteach.

        An image that is taught again takes its new label. If this raises, the model is as it was.
        """
        seed, pretrained = self.seed if seed is None else seed, pretrained or self._options.pretrained
        chosen = replace(
            _checked(method or self.method, seed, pretrained), layout=self.layout, form=self._options.form
        )
        material = Material(source, labels, layout, regions, font, chars, on_error, progress)
        forget = forget if isinstance(forget, Iterable) and not isinstance(forget, str) else [forget]
        options, examples, added, dropped = revise(self._unpacked(), chosen, forget, material)
        self._fitted = _fit(examples, options, progress)
        self._examples, self._options = examples, options
        self._lines = self._replaceable = None
        self._log = self._log.after(added, dropped)
        return self

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model, with its examples, to one file.

        A file that is not a model is never replaced. Without `force`, nor is a model that would lose examples
        other than those that this one was told to forget, or whose later changes would be undone.
        """
        examples = self._unpacked()
        if not len(examples):
            raise ModelError("the starter has no examples to save; it comes with glyphlearn", path)
        recogniser, state = self._recogniser, None if force else storage.file_state(path)
        if state and state != self._replaceable:
            self._log.check_replaceable(path, examples)
        storage.write(path, examples, self._options, recogniser, state)
        self._log = self._log.stored_in(path)

    def _unpacked(self) -> Examples:
        if isinstance(self._examples, ModelFile):
            self._examples = self._examples.examples()
        return self._examples

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_examples": self._unpacked(), "_fitted": self._recogniser}


def teach(
    source: Any = None,
    labels: Iterable[object] | None = None,
    *,
    layout: str | None = None,
    regions: FilePath | None = None,
    font: FilePath | None = None,
    chars: str = "",
    method: str = "auto",
    seed: int = 0,
    pretrained: FilePath | None = None,
    replacing: FilePath | None = None,
    on_error: OnError | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn from a source (a folder, a table or an IDX file), a list of sources, or images and labels.

    `layout` says what each image is, "glyph", "line", "page" or "photo", where the source does not show it.
    `chars` are drawn with `font` as further examples. An image that cannot be read raises an `ImageError`,
    unless `on_error` is given: then it is called with the error, and the rest are taught. `progress` is
    called with the name of a stage and the share of it that is done. If saving over the model file
    `replacing` would lose examples, that is raised before the time is spent on learning.

    With a file of `regions`, the images are a fixed camera's frames, and the model keeps the regions. A table
    has a column for each region, and an image's labels are a mapping by region.

    `pretrained` is "off" or a folder that holds PP-OCRv6. By default it is the variable
    GLYPHLEARN_PRETRAINED, and failing that the network is downloaded once, if its extra is installed.
    """
    material = Material(source, labels, layout, regions, font, chars, on_error, progress)
    options, examples = gather(material, _checked(method, seed, pretrained))
    replaceable = None
    if replacing is not None:
        replaceable = storage.file_state(replacing)
        UpdateLog().check_replaceable(replacing, examples)
    model = Model(examples, options, _fit(examples, options, progress))
    model._replaceable = replaceable
    return model


def load(path: FilePath, *, pretrained: FilePath | None = None) -> Model:
    """Open a model file or, for "starter" where no file has that name, the shipped network.

    `pretrained` is as for `teach`. A model that another version of the engine fitted is retaught from its
    examples when it is first used, with PP-OCRv6 if it had it and otherwise without.
    """
    if os.fspath(path) == STARTER and not Path(path).is_file():
        from glyphlearn.lines.recogniser import LineRecogniser

        return Model(
            Examples.none(), Options(layout="line", pretrained=_setting(pretrained)), LineRecogniser.starter()
        )
    file = ModelFile(path, _setting(pretrained))
    if file.stale:
        model = Model(file.examples(), file.options, None)
        model._used_pretrained = file.used_pretrained
    else:
        model = Model(file, file.options, file.recogniser())
    model._log = model._log.stored_in(path)
    return model


def _fit(examples: Examples, options: Options, progress: Progress) -> Recogniser:
    return RECOGNISERS[options.layout].fit(examples, options, progress)


def _checked(method: str, seed: int, pretrained: FilePath | None) -> Options:
    if method not in METHODS:
        raise GlyphlearnError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    if not isinstance(seed, Integral) or seed < 0:
        raise GlyphlearnError(f"the seed must be a whole number from 0, not {seed!r}")
    return Options(method, int(seed), pretrained=_setting(pretrained))


def _setting(pretrained: FilePath | None) -> str | None:
    return None if pretrained is None else os.fspath(pretrained)
