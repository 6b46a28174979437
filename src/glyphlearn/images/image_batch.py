"""Many images of any sizes in one buffer, so that a kernel takes them in one call."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.picture import Picture

# Glyph images are reduced to this side, both to be stored and to be read. A part that fills a tenth
# of a photo's width keeps its shape, and a thousand colour photos still fit in a third of a gigabyte.
MAX_SIDE = 384
BATCH_PIXELS, BATCH_IMAGES = 2_000_000, 512  # the most in one task on a thread


@dataclass(frozen=True)
class ImageBatch:
    """Images laid end to end in `pixels`.

    `layout`, (n, 4), has each one's start in `pixels`, height, width and channels (1 or 3). `sizes`, (n, 2),
    has its width and height before it was reduced.
    """

    pixels: NDArray[np.uint8]
    layout: NDArray[np.int64]
    sizes: NDArray[np.int64]

    @classmethod
    def packed(cls, pixels: NDArray[np.uint8], shapes: NDArray, sizes: NDArray) -> "ImageBatch":
        """Wrap pixels that already lie in order, given each image's height, width and channels."""
        counts = shapes.prod(axis=1, dtype=np.int64)
        layout = np.column_stack([counts.cumsum() - counts, shapes])
        return cls(np.require(pixels, requirements=["C", "W"]), layout, sizes.astype(np.int64))

    @classmethod
    def of(cls, pictures: Sequence[Picture]) -> "ImageBatch":
        pixels = np.concatenate([np.empty(0, np.uint8), *(picture.pixels for picture in pictures)], axis=None)
        shapes = np.array([(*picture.pixels.shape, 1)[:3] for picture in pictures], np.int64)
        sizes = np.array([picture.size for picture in pictures])
        return cls.packed(pixels, shapes.reshape(-1, 3), sizes.reshape(-1, 2))

    @classmethod
    def of_grey(cls, images: Iterable[NDArray[np.uint8]]) -> "ImageBatch":
        """Pack (height, width) arrays that were not reduced."""
        return cls.of([Picture(image, (image.shape[1], image.shape[0])) for image in images])

    @classmethod
    def stacked(cls, images: NDArray[np.uint8]) -> "ImageBatch":
        """Wrap an (n, height, width) array."""
        count, height, width = images.shape
        shapes, sizes = np.tile([height, width, 1], (count, 1)), np.tile([width, height], (count, 1))
        return cls.packed(images.ravel(), shapes, sizes)

    @classmethod
    def joined(cls, parts: Sequence["ImageBatch"]) -> "ImageBatch":
        """Copy batches, in order, into a new buffer that holds nothing else."""
        parts = [cls.of([]), *parts]
        pixels = [part.pixels[start:stop] for part in parts for start, stop in part._runs()]
        shapes = np.concatenate([part.layout[:, 1:] for part in parts])
        sizes = np.concatenate([part.sizes for part in parts])
        return cls.packed(np.concatenate([parts[0].pixels, *pixels]), shapes, sizes)

    def _runs(self) -> Iterator[tuple[int, int]]:
        """Return the (start, stop) of each contiguous run of the buffer that is used, in order."""
        starts = self.layout[:, 0]
        stops = starts + self.layout[:, 1:].prod(axis=1)
        return zip(
            starts[starts != np.r_[-1, stops][:-1]], stops[stops != np.r_[starts, -1][1:]], strict=True
        )

    def __len__(self) -> int:
        return len(self.layout)

    def __getitem__(self, chosen: slice | NDArray) -> "ImageBatch":
        """Select some of the images, sharing the buffer."""
        return ImageBatch(self.pixels, self.layout[chosen], self.sizes[chosen])

    def batches(self) -> list[slice]:
        """Cut the batch into slices that are each worth one task on a thread."""
        work = np.cumsum(self.layout[:, 1:].prod(axis=1) + BATCH_PIXELS // BATCH_IMAGES) // BATCH_PIXELS
        starts = np.unique(work, return_index=True)[1].tolist()
        return [slice(start, stop) for start, stop in pairwise([*starts, len(self)])]

    def picture(self, index: int) -> Picture:
        start, height, width, channels = self.layout[index].tolist()
        pixels = self.pixels[start : start + height * width * channels]
        shape = (height, width, 3) if channels == 3 else (height, width)
        return Picture(pixels.reshape(shape), tuple(self.sizes[index].tolist()))
