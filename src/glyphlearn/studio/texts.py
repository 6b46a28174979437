"""The .gt.txt files of a folder, paired with their images as `teach` pairs them."""

import posixpath
from collections.abc import Callable

from glyphlearn.datasets.transcriptions import TEXT_ENDING, images_of_texts
from glyphlearn.errors import GlyphlearnError
from glyphlearn.images.folders import is_image_name
from glyphlearn.lines.examples import MAX_CHARACTERS
from glyphlearn.results import REFUSED
from glyphlearn.studio.folder import Folder, Move
from glyphlearn.text import plain_pages


class Texts(dict[str, str]):
    """Each transcribed image's text, which is empty if the image was set aside.

    `images` are all of the folder's, but for lesser versions of a transcribed one, such as x.bin.png.
    """

    def __init__(self, folder: Folder, report: Callable[[str, object], None]) -> None:
        super().__init__()
        self.images: list[str] = []
        self._folder, self._report = folder, report
        self._files: dict[str, str] = {}  # each image's text file
        self._read: dict[str, str] = {}  # by stamp

    def scan(self, files: dict[str, str]) -> None:
        self.clear()
        known, self._read, self._files, lesser = self._read, {}, {}, set()
        for file, versions in images_of_texts(files).items():
            if versions and not self.get(versions[0]):
                lesser.update(versions[1:])
                try:
                    stamp = files[file]
                    text = known[stamp] if stamp in known else plain_pages(self._folder.text(file))
                    self[versions[0]], self._files[versions[0]], self._read[stamp] = text, file, text
                except GlyphlearnError as error:
                    self._report(file, error)
        self.images = [name for name in files if is_image_name(name) and (name in self or name not in lesser)]

    def writing(self, image: str, text: str | None) -> list[Move]:
        """Return the moves that give an image this text or, for None, take its text away."""
        if text is None:
            return self._folder.removing([self._files[image]] if image in self._files else [])
        return [] if self.get(image) == text else self._folder.writing(self.file_of(image), text)

    def file_of(self, image: str) -> str:
        """Return x.gt.txt, unless that would be the text of another image, as with x.jpg beside x.png."""
        stem = posixpath.splitext(image)[0]
        shared = any(other != image and posixpath.splitext(other)[0] == stem for other in self.images)
        return self._files.get(image) or (image if shared else stem) + TEXT_ENDING


def checked_text(text: str, now: str | None, was: str | None) -> str:
    """Return a typed text as it is stored. `was` is what the page took the saved text to be, `now`."""
    text = plain_pages(text)
    if now not in (was and plain_pages(was), text):
        raise GlyphlearnError("This text was changed elsewhere meanwhile. Save it again to replace that")
    if max(map(len, text.splitlines()), default=0) > MAX_CHARACTERS:
        raise GlyphlearnError(f"A line of the text is over the limit of {MAX_CHARACTERS:,} characters")
    if REFUSED in text:
        raise GlyphlearnError(f"Replace each {REFUSED} with the character that it stands for")
    return text
