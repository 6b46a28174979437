"""`teach`, `load`, and the `Model` that they give."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any, Self

from glyphlearn.compute.threads import in_order
from glyphlearn.errors import GlyphlearnError, ImageError
from glyphlearn.formats.sources import UNKNOWN
from glyphlearn.images.load import ImageLike
from glyphlearn.methods.protocol import Progress
from glyphlearn.methods.registry import METHODS
from glyphlearn.model import inputs, storage
from glyphlearn.model.calibration import MIN_CONFIDENCE
from glyphlearn.model.evaluation import Evaluation
from glyphlearn.model.examples import Examples, FilePath, Listing, OnError, as_label
from glyphlearn.model.reader import Reader
from glyphlearn.model.storage import ModelFile, Options
from glyphlearn.model.summary import Summary
from glyphlearn.results import Result

logger = logging.getLogger("glyphlearn")


def _silent(stage: str, done: float) -> None:
    pass


class Model:
    """Taught examples, and what was learnt from them. Get one from `teach` or `load`."""

    def __init__(self, examples: Examples | ModelFile, options: Options, reader: Reader) -> None:
        self._examples, self._options, self._reader = examples, options, reader
        self._forgotten: frozenset[bytes] = frozenset()

    def __repr__(self) -> str:
        return f"<glyphlearn.Model: {len(self.labels)} labels, {len(self._examples.names)} examples>"

    @property
    def labels(self) -> list[str]:
        """What the model can read, in order."""
        return [label for label in self._reader.labels if label != UNKNOWN]

    @property
    def examples(self) -> dict[str, str]:
        """Each taught example's name and label."""
        return dict(zip(self._examples.names, self._examples.labels, strict=True))

    @property
    def method(self) -> str:
        return self._options.method

    @property
    def seed(self) -> int:
        return self._options.seed

    @property
    def summary(self) -> Summary:
        """How well the model expects to do, which labels it confuses, and which examples look mislabelled."""
        reader, labels = self._reader, self._examples.labels
        return Summary.of(
            reader.rehearsal, reader.names, labels, reader.recogniser.describe(), MIN_CONFIDENCE
        )

    def read(
        self, image: ImageLike, *, min_confidence: float | None = None, expect: str | None = None
    ) -> Result:
        """Read a file, a Pillow image or an array. One that cannot be read raises an `ImageError`.

        An answer under `min_confidence` (by default 0.9) is refused. One that is accepted but differs
        from `expect` has the status "mismatch".
        """
        (_, result), *more = self._read([image], min_confidence, expect, None)
        if result.message:
            raise ImageError(result.message)
        if more:
            raise ImageError(f"{result.file}: the file has several pages; read it with read_many")
        return result

    def read_many(
        self,
        images: Iterable[ImageLike] | FilePath,
        *,
        min_confidence: float | None = None,
        expect: str | None = None,
        jobs: int | None = None,
    ) -> Iterator[Result]:
        """Read images and folders, or a (n, height, width) array, in order, on `jobs` cores (by default all).

        Each page of a file gives a result. An image that cannot be read gives one with the status "error".
        """
        return (result for _, result in self._read(inputs.expand(images), min_confidence, expect, jobs))

    def _read(
        self, images: Iterable[ImageLike], min_confidence: float | None, expect: str | None, jobs: int | None
    ) -> Iterator[tuple[int, Result]]:
        """Each result, after the number of its image."""
        least, reader = MIN_CONFIDENCE if min_confidence is None else min_confidence, self._reader
        if not 0 <= least <= 1:
            raise GlyphlearnError(f"the least confidence must be from 0 to 1, not {least}")
        expected = None if expect is None else as_label(expect)

        def read(job: Callable[[], inputs.Batch]) -> list[tuple[int, Result]]:
            origins, pictures = job()
            answers, results = iter(reader.read(pictures, least)), []
            for number, file, page, error in origins:
                result = Result("error", message=error) if error else next(answers)
                result.file, result.page = file, page
                if expected and result.text not in (None, expected):
                    result.status, result.text = "mismatch", None
                results.append((number, result))
            return results

        for results in in_order(read, inputs.batches(images), jobs):
            yield from results

    def test(
        self, source: Any, labels: Iterable[object] | None = None, *, min_confidence: float | None = None
    ) -> Evaluation:
        """Read labelled images, given as to `teach`. Those whose label was not taught should be refused."""
        listing, known = Listing.of(source, labels), set(self.labels)
        read = [
            (listing.labels[n], result)
            for n, result in self._read(listing.images, min_confidence, None, None)
        ]
        return Evaluation(
            [(label, result) for label, result in read if label in known and not result.message],
            [(label, result) for label, result in read if label not in known and not result.message],
            [result for _, result in read if result.message],
            MIN_CONFIDENCE if min_confidence is None else min_confidence,
            self._reader.rehearsal.let_in,
        )

    def update(
        self,
        source: Any = None,
        labels: Iterable[object] | None = None,
        *,
        forget: Iterable[str] | str = (),
        font: FilePath | None = None,
        chars: str = "",
        method: str | None = None,
        seed: int | None = None,
        on_error: OnError | None = None,
        progress: Progress = _silent,
    ) -> Self:
        """Drop the labels and examples named in `forget`, add examples as `teach` takes them, and reteach.

        An image that is taught again takes its new label. If this raises, the model is as it was.
        """
        options = _checked(method or self.method, self.seed if seed is None else seed)
        old = self._unpacked()
        dropped = old.named([forget] if isinstance(forget, str) else forget)
        new = Examples.opened(Listing.of(source, labels, font, chars), on_error, progress)
        examples = old.only(~dropped).updated(new)
        self._reader = Reader.fit(examples, options.method, options.seed, progress)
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
    font: FilePath | None = None,
    chars: str = "",
    method: str = "auto",
    seed: int = 0,
    on_error: OnError | None = None,
    progress: Progress = _silent,
) -> Model:
    """Learn from a source (class folders, a table or an IDX file), a list of sources, or images and labels.

    `chars` are drawn with `font` as further examples. An image that cannot be read raises an `ImageError`,
    unless `on_error` is given: then it is called with the error, and the rest are taught. `progress` is
    called with the name of a stage and the share of it that is done.
    """
    options = _checked(method, seed)
    examples = Examples.opened(Listing.of(source, labels, font, chars), on_error, progress)
    return Model(examples, options, Reader.fit(examples, options.method, options.seed, progress))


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
    return Model(
        examples, file.options, Reader.fit(examples, file.options.method, file.options.seed, _silent)
    )


def _checked(method: str, seed: int) -> Options:
    if method not in METHODS:
        raise GlyphlearnError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    if not isinstance(seed, Integral) or seed < 0:
        raise GlyphlearnError(f"the seed must be a whole number from 0, not {seed!r}")
    return Options(method, int(seed))
