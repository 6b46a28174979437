"""Pair the images of a folder with their transcriptions: .gt.txt files, or ALTO or PAGE XML."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from glyphlearn.datasets.page_xml import MarkedLine, Outline, read_page_xml
from glyphlearn.files import read_text
from glyphlearn.images.folders import find_files, is_image_name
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
    """In the order of the images' names. None if the folder has no file of these kinds."""
    files = [*find_files(folder, lambda name: is_image_name(name) or _is_transcription(name))]
    if not any(map(_is_transcription, files)):
        return None
    paths = [Path(file) for file in files]
    images = [path for path in paths if is_image_name(path.name)]
    texts = [path for path in paths if path.name.lower().endswith(TEXT_ENDING)]
    # Backwards, so that page/ comes before alto/: its outlines are the closer ones.
    pages = {p: page for p in paths[::-1] if p.suffix.lower() == ".xml" and (page := read_page_xml(p))}
    if not texts and not pages:
        return None

    versions = _versions(images)
    found: dict[Path, list[Transcription]] = {}
    paired: set[Path] = set()
    for path in [*pages, *texts]:
        places = _xml_places(path, pages[path].image) if path in pages else [str(path)[: -len(TEXT_ENDING)]]
        if not (same := next(filter(None, (versions.get(_key(place)) for place in places)), None)):
            logger.warning("%s: no image goes with this transcription, so it is left out", path)
        elif not found.get(image := same[0]):
            paired.update(same[1:])
            found[image] = list(
                _of_lines(image, pages[path].lines) if path in pages else _of_file(image, path)
            )
    for image in images:
        if not found.get(image) and image not in paired:
            logger.warning("%s: no transcription, so this image is left out", image)
    return [transcription for image in images for transcription in found.get(image, [])]


def _is_transcription(name: str) -> bool:
    return name.lower().endswith((TEXT_ENDING, ".xml"))


def _key(path: Path | str) -> str:
    return unicodedata.normalize("NFC", str(path))


def _versions(images: list[Path]) -> dict[str, list[Path]]:
    """The images that each name may mean, best first: x may mean x.png, x.nrm.png or x.bin.png."""
    versions = {_key(image): [image] for image in images}
    for version in VERSIONS:
        for image in images:
            if (stem := _key(image.with_suffix(""))).endswith(version):
                versions.setdefault(stem.removesuffix(version), []).append(image)
    return versions


def _xml_places(path: Path, named: str) -> list[str]:
    """Its own name is trusted first, as people rename both files and leave the name inside."""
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
