"""List the labelled examples that a source holds, without opening their images."""

import logging
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.datasets.idx import GZIP_MAGIC, UNSIGNED_BYTES, read_idx
from glyphlearn.datasets.tables import read_table
from glyphlearn.datasets.transcriptions import find_transcriptions
from glyphlearn.errors import SourceError, cause
from glyphlearn.files import read_text
from glyphlearn.images.folders import image_files, is_folder, is_image_name, visible_entries
from glyphlearn.results import UNKNOWN
from glyphlearn.segmentation.containers import layout_of_text
from glyphlearn.segmentation.marks import Mark

STUDIO = ".studio"  # The studio keeps its history here, and its unlabelled images beside the class folders.
LABEL_FILES = (".label", ".label.txt")  # Notepad adds the ending unasked.
EXPECTED = (
    "expected a folder with one subfolder of images per label, a folder of images with their .gt.txt, "
    "ALTO or PAGE files, a CSV or TSV table, or an IDX file"
)
WORKBOOK_MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
FONT_MAGICS = (b"\0\1\0\0", b"OTTO", b"ttcf", b"wOFF", b"wOF2")

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    """One example of a source."""

    name: str
    """What the example is called in a model. It is relative, so that it gives away no private folders."""
    label: str
    image: str | NDArray[np.uint8]
    """A path, not yet opened, or pixels."""
    layout: Literal["glyph", "line", "page"] | None = None
    """None if the source does not tell. A page's label has newlines, and form feeds between pages."""
    outline: Mark | None = None
    """Which line of its page's image is meant, if an ALTO or PAGE file marks it."""


def list_source(source: str | os.PathLike[str]) -> list[Entry]:
    """List the examples of a folder, a table or an IDX file, always in the same order."""
    if not os.fspath(source):
        raise SourceError(f"the source's path is empty; {EXPECTED}")
    path = Path(source)
    try:
        return _list_folder(os.fspath(source)) if path.is_dir() else _list_file(path)
    except FileNotFoundError as error:
        raise SourceError(f"no such file or folder; {EXPECTED}", source) from error
    except OSError as error:
        raise SourceError(cause(error), error.filename or source) from error


def list_font(font: str | os.PathLike[str], chars: str) -> list[Entry]:
    """Draw one example of each character with a font."""
    from glyphlearn.images.fonts import render_glyphs  # Other sources need not wait for FreeType.

    name = _clean(Path(font).name)
    return [Entry(f"{name}#{label}", label, image) for label, image in render_glyphs(font, chars)]


def list_font_lines(font: str | os.PathLike[str], texts: list[str]) -> list[Entry]:
    """Draw each text as a line with a font."""
    from glyphlearn.images.fonts import render_lines

    name, lines = _clean(Path(font).name), zip(texts, render_lines(font, texts), strict=True)
    return [
        Entry(f"{name}#line {number}", text, image, "line") for number, (text, image) in enumerate(lines, 1)
    ]


def _list_folder(source: str) -> list[Entry]:
    transcriptions = find_transcriptions(source)
    if transcriptions is None:
        return _list_classes(source)
    if not transcriptions:
        raise SourceError("no image has a transcription; the text of a.png goes in a.gt.txt", source)
    entries = []
    for image, text, line, outline in transcriptions:
        name = _clean(image.relative_to(source).as_posix() + (f"#{line}" if line else ""))
        entries.append(Entry(name, text, str(image), layout_of_text(text), outline))
    return entries


def _list_classes(source: str) -> list[Entry]:
    contents = visible_entries(source)
    files = [entry.name for entry in contents if not is_folder(entry)]
    # A PDF beside the class folders is more likely their description than an example.
    loose = [name for name in files if is_image_name(name) and not name.lower().endswith(".pdf")]
    if loose and Path(source, STUDIO).is_dir():
        logger.warning("%s: left out %d images that are not labelled in the studio yet", source, len(loose))
    elif loose:
        raise SourceError(
            f"{loose[0]} has no label, as it is in no subfolder; "
            "put each image in a subfolder named after its label, put its text in a .gt.txt beside it, "
            "or give a table of files and labels",
            source,
        )
    classes = {folder.path: list(_list_class(folder)) for folder in contents if is_folder(folder)}
    if not any(classes.values()):
        raise SourceError(f"no images found; {EXPECTED}", source)
    for folder, entries in classes.items():
        # People make all the folders first and fill them as examples turn up, so this is no error.
        if not entries and Path(folder).name != UNKNOWN:
            logger.warning("%s: no images, so this label is left out", folder)
    return [entry for entries in classes.values() for entry in entries]


def class_label(folder: Path) -> str:
    """Return the label of a class folder's images: the text of its label file, or else its name."""
    label_file = next(filter(Path.is_file, (folder / name for name in LABEL_FILES)), None)
    label = _clean(read_text(label_file) if label_file else folder.name).strip()
    if not label or "\n" in label:
        raise SourceError("expected a label of one line that is not blank", label_file or folder)
    return label


def _list_class(folder: os.DirEntry[str]) -> Iterator[Entry]:
    label = class_label(Path(folder))
    for file in image_files(folder):
        name = folder.name + file.removeprefix(folder.path).replace(os.sep, "/")
        yield Entry(_clean(name), label, file, "glyph")


def _list_file(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic.startswith((GZIP_MAGIC, UNSIGNED_BYTES)) or path.name.endswith("-ubyte"):
        images, labels = read_idx(path)
        name = _clean(path.name.removesuffix(".gz"))
        return [
            Entry(f"{name}#{i}", str(label), images[i], "glyph") for i, label in enumerate(labels.tolist())
        ]
    if is_image_name(path.name):
        raise SourceError(f"a single image has no label; {EXPECTED}", path)
    if magic in WORKBOOK_MAGICS:
        raise SourceError(f'save a workbook as "CSV UTF-8", or unpack an archive; {EXPECTED}', path)
    if magic in FONT_MAGICS:
        raise SourceError("this is a font; give it with --font, and its characters with --chars", path)
    return [table_entry(path, file, label) for file, label in read_table(path)]


def table_entry(table: Path, file: str, label: str) -> Entry:
    """Return the example of a table's row. Its file is relative to the table."""
    file = file.replace("\\", "/")
    return Entry(_relative_name(file), _clean(label), _locate(table.parent, file))


def _relative_name(file: str) -> str:
    parts = posixpath.normpath(re.sub(r"^[A-Za-z]:/", "/", file)).split("/")
    if parts[0] in ("", ".."):
        parts = [part for part in parts if part not in ("", "..")][-2:]
    return _clean("/".join(parts))


def _locate(folder: Path, file: str) -> str:
    """Return the path of a table's file, whose accents macOS may have spelt in another way."""
    if not file.isascii():
        spellings = file, unicodedata.normalize("NFC", file), unicodedata.normalize("NFD", file)
        # Path.exists raises for a name that is too long or a folder that may not be entered.
        file = next((name for name in spellings if os.path.lexists(folder / name)), file)
    return str(folder / file)


def _clean(text: str) -> str:
    """Return valid NFC text. Undecodable bytes become %XX, so that distinct file names stay distinct."""
    text = re.sub("[\ud800-\udfff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)
    return unicodedata.normalize("NFC", text)
