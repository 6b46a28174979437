"""Pair the images of a folder with their transcriptions: .gt.txt files, or ALTO or PAGE XML."""

import logging
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from glyphlearn.datasets.page_xml import is_xml_name, read_page_xml
from glyphlearn.errors import ImageError, MissingImageError
from glyphlearn.files import read_text
from glyphlearn.images.folders import find_files, is_image_name, may_have_pages
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture, load_page, page_count
from glyphlearn.segmentation.marks import Mark, MarkedPage
from glyphlearn.text import one_line, plain_pages

TEXT_ENDING = ".gt.txt"
VERSIONS = ("", ".nrm", ".bin")  # Of one image, as OCRopus and Kraken name them. The earlier keeps more.
XML_FOLDERS = ("page", "alto")

logger = logging.getLogger(__name__)


class Transcription(NamedTuple):
    """The text of an image, or of one line that is outlined on it."""

    image: Path
    text: str
    line: str | None = None
    outline: Mark | None = None


def find_transcriptions(folder: str) -> list[Transcription] | None:
    """Return the transcriptions in their images' name order, or None if the folder has no such files."""
    files = [*find_files(folder, lambda name: is_image_name(name) or _is_transcription(name))]
    if not any(map(_is_transcription, files)):
        return None
    images = list(filter(is_image_name, files))
    marked, texts = images_of_pages(files), images_of_texts(files)
    if not (marked or texts):
        return None

    for file, same in [*((page.file, same) for page, same in marked), *texts.items()]:
        if not same:
            logger.warning("%s: no image goes with this transcription, so it is left out", Path(file))
    pages_of: dict[str, list[MarkedPage]] = {}
    for page, same in marked:
        if same and any(one_line(line.text) for line in page.lines):
            pages_of.setdefault(same[0], []).append(page)
    found = {image: list(_of_pages(folder, Path(image), pages)) for image, pages in pages_of.items()}
    for file, same in texts.items():
        if same and not found.get(same[0]):
            found[same[0]] = list(_of_file(Path(same[0]), Path(file)))
    spare = {image for same in [*(same for _, same in marked), *texts.values()] for image in same[1:]}
    for image in images:
        if not found.get(image) and image not in spare and image not in pages_of:
            logger.warning("%s: no transcription, so this image is left out", Path(image))
    return [transcription for image in images for transcription in found.get(image, [])]


def find_image(page: MarkedPage) -> str:
    """Return the path of the image that a page of an XML file describes, or raise `MissingImageError`."""
    for place in map(Path, _image_places(page)):
        stem = _key(place.name).partition(".")[0]
        with suppress(OSError, ValueError):  # a folder that is not there
            names = sorted(name for name in os.listdir(place.parent) if _key(name).startswith(stem))  # noqa: PTH208
            if same := _versions([str(place.parent / n) for n in names if is_image_name(n)]).get(_key(place)):
                return _named_first(page, same)[0]
    named = f", {page.image}," if page.image else ""
    raise MissingImageError(f"its image{named} was not found; put it beside this file", page.file)


def page_of_image(page: MarkedPage, image: str | Path) -> int | None:
    """Return which page of its image a marked page describes, from 1, or None if the image has only one."""
    count = page_count(image) if may_have_pages(image) else 1
    if count == 1 and page.shares_image:
        raise ImageError(
            f"it describes several pages, but {Path(image).name} has one; export a file for each image",
            page.file,
        )
    if count == 1:
        return None
    if page.number is None or not 1 <= page.number <= count:
        said = "does not say which it describes" if page.number is None else f"describes page {page.number}"
        raise ImageError(
            f"{Path(image).name} has {count} pages, but this file {said}; "
            "give each page an image of its own, or number it from 1 with ALTO's PHYSICAL_IMG_NR",
            page.file,
        )
    return page.number


def load_marked(page: MarkedPage, image: str) -> Picture:
    """Load the page of an image file that an XML file describes."""
    return load_page(image, MAX_PAGE_SIDE, page_of_image(page, image) or 1)


def images_of_pages(files: Collection[str]) -> list[tuple[MarkedPage, list[str]]]:
    """Pair each page of the XML among these files with the versions of its image, best first.

    Of two pages for one image, the earlier is used. Damaged XML raises a `SourceError`.
    """
    versions = _versions(list(filter(is_image_name, files)))
    # Backwards, so that page/ comes before alto/: its outlines are the closer ones.
    documents = filter(None, map(read_page_xml, map(Path, filter(is_xml_name, reversed(list(files))))))
    return [(page, _versions_for(page, versions)) for pages in documents for page in pages]


def studio_layout(image: str, page: int) -> str:
    """Return where in its folder the studio notes that it holds a page's lines, which replace the XML's.

    `image` is the path within that folder, and `page` counts from 1.
    """
    return f"lines/{image}-p{page}.json"


def images_of_texts(files: Collection[str]) -> dict[str, list[str]]:
    """Map each .gt.txt among these files to the versions of its image, with the one to teach first."""
    versions = _versions(list(filter(is_image_name, files)))
    texts = (file for file in files if file.lower().endswith(TEXT_ENDING))
    return {text: versions.get(_key(text[: -len(TEXT_ENDING)]), []) for text in texts}


def _is_transcription(name: str) -> bool:
    return name.lower().endswith((TEXT_ENDING, ".xml"))


def _key(path: Path | str) -> str:
    return unicodedata.normalize("NFC", os.path.normpath(path))


def _versions(images: list[str]) -> dict[str, list[str]]:
    """Map each name to the images that it may mean, best first: x may mean x.png, x.nrm.png or x.bin.png."""
    versions = {_key(image): [image] for image in images}
    for version in VERSIONS:
        for image in images:
            if (stem := _key(Path(image).with_suffix(""))).endswith(version):
                versions.setdefault(stem.removesuffix(version), []).append(image)
    return versions


def _image_places(page: MarkedPage) -> list[str]:
    """List where a page's image may be. The XML's own name comes first, as people rename both files."""
    path, named = Path(page.file), page.image.rpartition("/")[2]
    above = Path(os.path.normpath(path.parent / os.pardir))
    folders = [path.parent, above] if path.absolute().parent.name.lower() in XML_FOLDERS else [path.parent]
    own = [
        folder / name
        for name in (path.stem, re.sub(r"[._-](alto|page)$", "", path.stem))
        for folder in folders
    ]
    # A relative path starts at the XML's folder or, in OCR-D, at the one above. No other path is followed.
    is_relative = "/" in page.image and not re.match(r"/|[\w+.-]+:", page.image)
    stated = [path.parent / page.image, above / page.image] if is_relative else []
    stated += [folder / name for name in (named, named.rpartition(".")[0]) if name for folder in folders]
    return [os.path.normpath(place) for place in (own + stated if page.is_only_image else stated)]


def _versions_for(page: MarkedPage, versions: dict[str, list[str]]) -> list[str]:
    found = map(versions.get, map(_key, _image_places(page)))
    return _named_first(page, next(filter(None, found), []))


def _named_first(page: MarkedPage, images: list[str]) -> list[str]:
    return sorted(images, key=lambda image: _key(Path(image).name) != _key(page.image.rpartition("/")[2]))


def _of_file(image: Path, path: Path) -> Iterator[Transcription]:
    if text := plain_pages(read_text(path)):
        yield Transcription(image, text)


def _of_pages(folder: str, image: Path, pages: list[MarkedPage]) -> Iterator[Transcription]:
    """Yield the transcribed lines of each page of an image, from the first file that describes that page."""
    chosen: dict[int | None, MarkedPage] = {}
    for page in pages:
        try:
            number = page_of_image(page, image)
        except ImageError:
            yield from _of_lines(image, page, Path(page.file).name + "#")  # Opening it says what is wrong.
            continue
        first = chosen.setdefault(number, page)
        if first is not page and _disagree(first, page):
            logger.warning(
                "%s: %s describes the same page of %s, so it is left out", page.file, first.file, image
            )
    for number in sorted(chosen, key=lambda number: number or 0):
        if not os.path.lexists(
            Path(folder, studio_layout(image.relative_to(folder).as_posix(), number or 1))
        ):
            yield from _of_lines(image, chosen[number], f"{number}#" if number else "")


def _disagree(one: MarkedPage, other: MarkedPage) -> bool:
    """Whether two pages have other texts, and are not the ALTO and the PAGE of one export."""
    folders = {Path(page.file).parent.name.lower() for page in (one, other)}
    texts = ({one_line(line.text) for line in page.lines} for page in (one, other))
    return folders != set(XML_FOLDERS) and next(texts) != next(texts)


def _of_lines(image: Path, page: MarkedPage, prefix: str) -> Iterator[Transcription]:
    for number, line in enumerate(page.lines):
        if text := one_line(line.text):
            yield Transcription(image, text, prefix + line.id, Mark(page, number))
