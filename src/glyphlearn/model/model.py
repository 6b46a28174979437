"""`teach`, `load`, and the `Model` that they give."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import numpy as np

from glyphlearn.compute.threads import in_order
from glyphlearn.errors import GlyphlearnError, ImageError, SourceError
from glyphlearn.formats.sources import UNKNOWN, list_font, list_font_lines
from glyphlearn.images.load import ImageLike
from glyphlearn.images.pictures import Pictures
from glyphlearn.methods.lines.specimens import specimen_texts
from glyphlearn.methods.protocol import Progress, silent
from glyphlearn.methods.registry import METHODS
from glyphlearn.model import inputs, storage
from glyphlearn.model.calibration import MIN_CONFIDENCE
from glyphlearn.model.constraints import Lexicon
from glyphlearn.model.evaluation import Evaluation, TextEvaluation
from glyphlearn.model.examples import Examples, OnError
from glyphlearn.model.listing import FilePath, Listing
from glyphlearn.model.reader import Reader
from glyphlearn.model.request import Plan, Request
from glyphlearn.model.storage import ModelFile, Options
from glyphlearn.model.summary import Summary
from glyphlearn.results import Result

if TYPE_CHECKING:
    from glyphlearn.model.line_reader import LineReader
    from glyphlearn.model.spelling import Speller

logger = logging.getLogger("glyphlearn")


class ReadingOptions(TypedDict, total=False):
    layout: str | None
    min_confidence: float | None
    charset: str | None
    pattern: str | None
    lexicon: Lexicon | None
    expect: str | None
    regions: FilePath | None


class Model:
    """Taught examples, and what was learnt from them. Get one from `teach` or `load`."""

    def __init__(
        self, examples: Examples | ModelFile, options: Options, reader: "Reader | LineReader"
    ) -> None:
        self._examples, self._options, self._reader = examples, options, reader
        self._forgotten: frozenset[bytes] = frozenset()

    def __repr__(self) -> str:
        return (
            f"<glyphlearn.Model: {len(self.labels)} labels from {len(self._examples.names)} {self.layout}s>"
        )

    @property
    def labels(self) -> list[str]:
        """What the model can read, in order: its labels or, for lines, its characters."""
        return [label for label in self._reader.labels if label != UNKNOWN]

    @property
    def examples(self) -> dict[str, str]:
        """Each taught example's name, and its label or text."""
        return dict(zip(self._examples.names, self._examples.labels, strict=True))

    @property
    def layout(self) -> str:
        """What each example is: "glyph" or "line"."""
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
        return self._reader.summary(self._examples.labels)

    def read(self, image: ImageLike, **options: Unpack[ReadingOptions]) -> Result:
        """Read a file, a Pillow image or an array. One that cannot be read raises an `ImageError`.

        `layout` is "glyph", "line" or "page"; by default a model of lines tells the last two apart itself.
        An answer under `min_confidence` is refused: by default 0.9 for a glyph, and 0.8 for a character
        of a line. `charset`, `pattern` and `lexicon` (entries, or a file of them) steer the reading; what
        plainly contradicts them, or differs from `expect`, has the status "mismatch". `regions` is a file
        of named boxes to read.
        """
        results = self._read([image], self._plan(options), None)
        _, result = next(results)
        if result.message:
            raise ImageError(result.message)
        if result.page:
            raise ImageError(f"{result.file}: the file has several pages; read it with read_many")
        return result

    def read_many(
        self,
        images: Iterable[ImageLike] | FilePath,
        *,
        jobs: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Iterator[Result]:
        """Read images and folders, or a (n, height, width) array, in order, on `jobs` cores (by default all).

        Each page of a file gives a result. An image that cannot be read gives one with the status "error".
        """
        return (result for _, result in self._read(inputs.expand(images), self._plan(options), jobs))

    def _plan(self, options: ReadingOptions) -> Plan:
        reader = self._reader

        def speller() -> "Speller":
            from glyphlearn.model.rows import RowSpeller

            return RowSpeller(reader, self._unpacked().pictures) if isinstance(reader, Reader) else reader

        return Request(**options).plan(reader if isinstance(reader, Reader) else None, speller)

    def _read(
        self, images: Iterable[ImageLike], plan: Plan, jobs: int | None
    ) -> Iterator[tuple[int, Result]]:
        """Each result, after the number of its image."""

        def read(job: Callable[[], inputs.Batch]) -> list[tuple[int, Result]]:
            origins, pictures = job()
            answers, results = iter(plan.read(pictures)), []
            for number, file, page, error in origins:
                result = Result("error", message=error) if error else next(answers)
                result.file, result.page = file, page
                if result.message and not error:
                    result.message = f"{file or 'image'}: {result.message}"
                results.append((number, result))
            return results

        for results in in_order(read, inputs.batches(images, plan.max_side), jobs):
            yield from results

    def test(
        self, source: Any, labels: Iterable[object] | None = None, **options: Unpack[ReadingOptions]
    ) -> Evaluation | TextEvaluation:
        """Read labelled images, given as to `teach`. Glyphs whose label was not taught should be refused."""
        listing, least = (
            Listing.of(source, labels, options.get("layout"), self.layout),
            options.get("min_confidence"),
        )
        if listing.layout != "glyph":
            return self._test_text(listing, options)
        known = set(self.labels)
        read = [
            (listing.labels[n], result) for n, result in self._read(listing.images, self._plan(options), None)
        ]
        return Evaluation(
            [(label, result) for label, result in read if label in known and not result.message],
            [(label, result) for label, result in read if label not in known and not result.message],
            [result for _, result in read if result.message],
            MIN_CONFIDENCE if least is None else least,
            self._reader.rehearsal.let_in if isinstance(self._reader, Reader) else lambda _: None,
        )

    def _test_text(self, listing: Listing, options: ReadingOptions) -> TextEvaluation:
        from glyphlearn.model.transcripts import openers

        of_glyphs, least = isinstance(self._reader, Reader), options.get("min_confidence")
        paged = of_glyphs and any("\n" in text for text in listing.labels)
        layout = options.get("layout") or (
            "page" if paged else "line" if of_glyphs or listing.outlines else None
        )
        plan = self._plan(options | {"layout": layout})

        def read(number: int, name: str, text: str, grey: np.ndarray) -> tuple[str, Result]:
            (result,) = plan.read(Pictures.of_grey([grey]))
            return text, replace(result, file=name)

        outcomes = list(in_order(lambda job: job(), openers(listing, read)))
        return TextEvaluation(
            [pair for pairs in outcomes if isinstance(pairs, list) for pair in pairs],
            [Result("error", message=str(error)) for error in outcomes if isinstance(error, ImageError)],
            getattr(self._reader, "min_confidence", MIN_CONFIDENCE) if least is None else least,
        )

    def update(
        self,
        source: Any = None,
        labels: Iterable[object] | None = None,
        *,
        forget: Iterable[str] | str = (),
        layout: str | None = None,
        font: FilePath | None = None,
        chars: str = "",
        method: str | None = None,
        seed: int | None = None,
        on_error: OnError | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Drop the labels and examples named in `forget`, add examples as `teach` takes them, and reteach.

        An image that is taught again takes its new label. If this raises, the model is as it was.
        """
        listing = Listing.of(source, labels, layout, self.layout)
        options = _checked(method or self.method, self.seed if seed is None else seed, listing.layout)
        if options.layout != self.layout:
            raise SourceError(
                f"the model was taught {self.layout}s, so {options.layout}s cannot be added to it"
            )
        old = self._unpacked()
        dropped = old.named([forget] if isinstance(forget, str) else forget)
        examples = old.only(~dropped).updated(_open(listing, font, chars, old, on_error, progress))
        self._reader = _fit(examples, options, progress)
        self._examples, self._options = examples, options
        self._forgotten = self._forgotten.union(old.only(dropped).fingerprints())
        return self

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model, with its examples, to one file.

        A file that is not a model is never replaced. A model is, if none of its examples would be lost
        other than those that this one was told to forget, or with `force`.
        """
        examples = self._unpacked()
        if not force:
            storage.check_nothing_lost(path, examples, self._forgotten)
        storage.write(path, examples, self._options, self._reader)

    def _unpacked(self) -> Examples:
        if isinstance(self._examples, ModelFile):
            self._examples = self._examples.examples()
        return self._examples

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_examples": self._unpacked()}


def teach(
    source: Any = None,
    labels: Iterable[object] | None = None,
    *,
    layout: str | None = None,
    font: FilePath | None = None,
    chars: str = "",
    method: str = "auto",
    seed: int = 0,
    on_error: OnError | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn from a source (a folder, a table or an IDX file), a list of sources, or images and labels.

    `layout` says what each image is, "glyph", "line" or "page", where the source does not show it.
    `chars` are drawn with `font` as further examples. An image that cannot be read raises an `ImageError`,
    unless `on_error` is given: then it is called with the error, and the rest are taught. `progress` is
    called with the name of a stage and the share of it that is done.
    """
    listing = Listing.of(source, labels, layout)
    options = _checked(method, seed, listing.layout)
    examples = _open(listing, font, chars, None, on_error, progress)
    return Model(examples, options, _fit(examples, options, progress))


def load(path: FilePath) -> Model:
    """Open a model file. One that another version of the engine fitted is retaught from its examples."""
    file = ModelFile(path)
    if not file.stale:
        return Model(file, file.options, file.reader())
    logger.warning(
        "%s was fitted by another version of glyphlearn, so it is retaught from its examples. "
        "To keep the result, run: glyphlearn teach --update -o MODEL",
        os.fspath(path),
    )
    examples = file.examples()
    return Model(examples, file.options, _fit(examples, file.options, silent))


def _open(
    listing: Listing,
    font: FilePath | None,
    chars: str,
    known: Examples | None,
    on_error: OnError | None,
    progress: Progress,
) -> Examples:
    """The listed examples, and those drawn with the font."""
    if bool(font) != bool(chars.strip()):
        raise SourceError("a font and the characters to take from it go together")
    if listing.layout == "glyph":
        entries = list_font(font, chars) if font else []
        examples = Examples.opened(listing, on_error, progress)
        drawn = Examples.opened(Listing.of_entries(entries, "glyph"), None, silent)
    else:
        from glyphlearn.images.fonts import drawable
        from glyphlearn.model.transcripts import open_lines

        taught = [*listing.labels, *(known.only(~known.drawn).labels if known else ())]
        taught = [line for text in taught for line in text.splitlines()]
        entries = list_font_lines(font, specimen_texts(chars, drawable(font, taught))) if font else []
        examples = open_lines(listing, known, on_error, progress)
        drawn = open_lines(Listing.of_entries(entries, "line"), None, None, silent)
    return examples.joined(replace(drawn, drawn=np.ones(len(drawn), bool))) if font else examples


def _fit(examples: Examples, options: Options, progress: Progress) -> "Reader | LineReader":
    return storage.reader_type(options).fit(examples, options.method, options.seed, progress)


def _checked(method: str, seed: int, layout: str) -> Options:
    if method not in METHODS:
        raise GlyphlearnError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    if not isinstance(seed, Integral) or seed < 0:
        raise GlyphlearnError(f"the seed must be a whole number from 0, not {seed!r}")
    return Options(method, int(seed), "glyph" if layout == "glyph" else "line")
