"""Pair the images of a folder with their transcriptions: .gt.txt files, or ALTO or PAGE XML."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from glyphlearn.datasets.page_xml import MarkedLine, read_page_xml
from glyphlearn.files import read_text
from glyphlearn.images.folders import find_files, is_image_name
from glyphlearn.segmentation.containers import Outline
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
    outline: Outline | None = None


def find_transcriptions(folder: str) -> list[Transcription] | None:
    """Return the transcriptions in their images' name order, or None if the folder has no such files."""
    files = [*find_files(folder, lambda name: is_image_name(name) or _is_transcription(name))]
    if not any(map(_is_transcription, files)):
        return None
    images = list(filter(is_image_name, files))
    # Backwards, so that page/ comes before alto/: its outlines are the closer ones.
    pages = {f: page for f in files[::-1] if f.lower().endswith(".xml") and (page := read_page_xml(Path(f)))}
    versions = _versions(images)
    paired = {
        file: next(filter(None, map(versions.get, map(_key, _xml_places(Path(file), page.image)))), [])
        for file, page in pages.items()
    } | images_of_texts(files)
    if not paired:
        return None

    found: dict[str, list[Transcription]] = {}
    spare: set[str] = set()
    for file, same in paired.items():
        if not same:
            logger.warning("%s: no image goes with this transcription, so it is left out", Path(file))
        elif not found.get(same[0]):
            spare.update(same[1:])
            best = Path(same[0])
            found[same[0]] = list(
                _of_lines(best, pages[file].lines) if file in pages else _of_file(best, Path(file))
            )
    for image in images:
        if not found.get(image) and image not in spare:
            logger.warning("%s: no transcription, so this image is left out", Path(image))
    return [transcription for image in images for transcription in found.get(image, [])]


def images_of_texts(files: Collection[str]) -> dict[str, list[str]]:
    """Map each .gt.txt among these files to the versions of its image, with the one to teach first."""
    versions = _versions(list(filter(is_image_name, files)))
    texts = (file for file in files if file.lower().endswith(TEXT_ENDING))
    return {text: versions.get(_key(text[: -len(TEXT_ENDING)]), []) for text in texts}


def _is_transcription(name: str) -> bool:
    return name.lower().endswith((TEXT_ENDING, ".xml"))


def _key(path: Path | str) -> str:
    return unicodedata.normalize("NFC", str(Path(path)))


def _versions(images: list[str]) -> dict[str, list[str]]:
    """Map each name to the images that it may mean, best first: x may mean x.png, x.nrm.png or x.bin.png."""
    versions = {_key(image): [image] for image in images}
    for version in VERSIONS:
        for image in images:
            if (stem := _key(Path(image).with_suffix(""))).endswith(version):
                versions.setdefault(stem.removesuffix(version), []).append(image)
    return versions


def _xml_places(path: Path, named: str) -> list[str]:
    """List where an XML file's image may be. Its own name comes first, as people rename both files."""
    folders = [path.parent, path.parent.parent] if path.parent.name.lower() in XML_FOLDERS else [path.parent]
    names = [path.stem, re.sub(r"[._-](alto|page)$", "", path.stem), named, named.rpartition(".")[0]]
    return [str(folder / name) for name in names if name for folder in folders]


def _of_file(image: Path, path: Path) -> Iterator[Transcription]:
    if text := plain_pages(read_text(path)):
        yield Transcription(image, text)


def _of_lines(image: Path, lines: list[MarkedLine]) -> Iterator[Transcription]:
    names: set[str] = set()
    for number, (name, text, outline) in enumerate(lines, 1):
        if text := one_line(text):
            yield Transcription(image, text, f"{name}-{number}" if name in names else name, outline)
            names.add(name)
