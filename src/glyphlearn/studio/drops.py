"""Add dropped files so that they keep their meaning: class folders their labels, and texts their images."""

import filecmp
import posixpath
from collections.abc import Container
from itertools import takewhile
from pathlib import Path

from glyphlearn import GlyphlearnError
from glyphlearn.datasets.page_xml import is_xml_name, read_page_xml
from glyphlearn.datasets.sources import LABEL_FILES
from glyphlearn.datasets.transcriptions import TEXT_ENDING, images_of_texts
from glyphlearn.files import read_text
from glyphlearn.images.folders import is_image_name
from glyphlearn.studio import kinds
from glyphlearn.studio.collection import Collection
from glyphlearn.studio.folder import Folder, Move, folded, numbered, portable
from glyphlearn.studio.glyphs import Glyphs, checked_label
from glyphlearn.studio.history import Change
from glyphlearn.studio.uploads import Upload, same_files
from glyphlearn.text import composed, counted

MOST_REMARKS = 3


def adding(collection: Collection, uploads: list[Upload]) -> Change:
    """Return the change that adds these files. While nothing is taught, the folder's kind follows them."""
    folder, drop = collection.folder, Drop(collection.folder, uploads)
    labels = drop.labels(dict(collection.extras().get("labels", ())))
    kind = (
        collection.kind if collection.tally().taught else drop.kind(any(labels.values())) or collection.kind
    )
    if kind != "glyph":
        moves = drop.beside_their_texts()
    elif isinstance(collection, Glyphs):
        moves = drop.filing(collection, labels)
    else:
        (glyphs := Glyphs(folder, collection.lock)).scan()
        moves = drop.filing(glyphs, labels)
    added = {source for source, _ in moves}
    what = drop.described(added)
    if moves and kind != collection.kind:
        what += f", and use this folder for {kinds.KIND_NAMES[kind]}"
        moves += folder.removing([kinds.CHOSEN])
    if moves and kind != kinds.remembered(folder, kinds.TOLD):
        moves += folder.writing(kinds.TOLD, kind)
    for upload in uploads:
        if upload.staged not in added:
            folder.path(upload.staged).unlink(missing_ok=True)
    remarks = drop.remarks[:MOST_REMARKS]
    remarks += [f"and {len(rest):,} more"] if (rest := drop.remarks[MOST_REMARKS:]) else []
    return Change(f"{what} ({'; '.join(remarks)})" if remarks else what, moves, warns=bool(remarks))


class Drop:
    """Uploads, sorted out. `remarks` say what was left out and why."""

    def __init__(self, folder: Folder, uploads: list[Upload]) -> None:
        self.folder, self.present = folder, folder.files()
        self.images: list[Upload] = []
        self.texts: list[Upload] = []
        self.remarks: list[str] = []
        uploads = [upload for upload in uploads if not upload.is_litter]
        self._label_files = [upload for upload in uploads if upload.name in LABEL_FILES]
        for upload in uploads:
            try:
                if upload.is_text:
                    _check_text(folder.path(upload.staged), upload.name)
                    self.texts.append(upload)
                elif upload.name not in LABEL_FILES:
                    upload.checked(folder)
                    self.images.append(upload)
            except GlyphlearnError as error:
                self.remarks.append(str(error.at(upload.name)))
        self._known = same_files(folder, [each.staged for each in self.images + self.texts], self.present)
        self.new = [image for image in self.images if image.staged not in self._known]
        if again := len(self.images) - len(self.new):
            self.remarks.append(f"{counted(again, 'image')} {'was' if again == 1 else 'were'} here already")

    def labels(self, known: Container[str]) -> dict[Upload, str | None]:
        """Return the label that each image's folder gives it, if it is in a class folder.

        Folders that hold all of the drop are only its wrapping. But the innermost is a class folder all the
        same, if it has a label file, or is named as a `known` label or by one character.
        """
        written = {tuple(each.parts[:-1]): self.folder.text(each.staged) for each in self._label_files}
        depth = _wrapping(self.images)
        if depth and all(len(image.parts) == depth + 1 for image in self.images):
            inner = tuple(self.images[0].parts[:-1])
            depth -= inner in written or inner[-1] in known or len(composed(inner[-1])) == 1
        return {
            image: written.get(tuple(image.parts[: depth + 1])) or image.parts[depth]
            if image.parts[depth + 1 :]
            else None
            for image in self.images
        }

    def kind(self, filed: bool) -> kinds.Kind | None:
        """Return the kind that the folder has with these files, or None if they do not bear on it."""
        documents = any(map(_is_pdf, self.new))
        chosen = kinds.remembered(self.folder, kinds.CHOSEN)
        if not (self.new or self.texts) or (chosen and (chosen != "glyph" or not (self.texts or documents))):
            return None
        images = [(image.name, self.folder.path(image.staged)) for image in self.new]
        if not documents:
            images += [(name, self.folder.path(name)) for name in filter(is_image_name, self.present)]
        return kinds.kind_of(images, bool(self.texts), filed)

    def filing(self, glyphs: Glyphs, labels: dict[Upload, str | None]) -> list[Move]:
        """Return the moves that add glyphs. One that waits here already takes the label of its folder."""
        files: dict[str | None, list[Move]] = {}
        for image, label in labels.items():
            here = self._known.get(image.staged)
            if not label and _is_pdf(image):
                self.remarks.append(
                    f"{image.name} has pages, and this folder has glyphs: open a new one for it"
                )
            elif not here or (label and "/" not in here):
                move = here or image.staged, portable(image.name)
                files.setdefault(label and checked_label(label), []).append(move)
        if self.texts:
            self.remarks.append(f"left out {counted(len(self.texts), 'text')}, as this folder has glyphs")
        return glyphs.filing(files)

    def beside_their_texts(self) -> list[Move]:
        """Return the moves that add images and their texts. No text that is here is replaced."""
        moves, used, beaten = [], set(map(folded, self.present)), 0
        for upload, target in self._targets().items():
            if not (upload.is_text and folded(target) in used):
                used.add(
                    folded(target := next(name for name in numbered(target) if folded(name) not in used))
                )
                moves.append((upload.staged, target))
            elif target not in self.present or not self._same(upload.staged, target):
                beaten += 1
        if beaten:
            self.remarks.append(f"left out {counted(beaten, 'text')} for images that have another already")
        return moves

    def _targets(self) -> dict[Upload, str]:
        """Files are paired by their names, so none is renamed.

        If an image would be taken for one that is here, the whole drop goes in a new subfolder. The .gt.txt
        of an image that is here goes beside that.
        """
        depth = _wrapping(self.images + self.texts)
        names = {each: "/".join(map(portable, each.parts[depth:])) for each in self.images + self.texts}
        taken = {_stem(name) for name in self.present if is_image_name(name)}
        (under,) = (
            self.folder.free("", ["added"]) if any(_stem(names[x]) in taken for x in self.new) else [""]
        )
        targets = {each: posixpath.join(under, names[each]) for each in self.new}
        here = {names[image]: self._known[image.staged] for image in self.images if image not in targets}
        pairs = images_of_texts(list(names.values()))
        for text in self.texts:
            if image := next(filter(here.__contains__, pairs.get(names[text], ())), None):
                targets[text] = posixpath.splitext(here[image])[0] + TEXT_ENDING
            elif not (is_xml_name(text.name) and text.staged in self._known):
                targets[text] = posixpath.join(under, names[text])
        return targets

    def described(self, added: Container[str]) -> str:
        images, texts = (
            [each for each in part if each.staged in added] for part in (self.images, self.texts)
        )
        parts = [
            part[0].name if len(part) == 1 else counted(len(part), noun)
            for part, noun in ((images, "image"), (texts, "text"))
            if part
        ]
        return f"add {' and '.join(parts)}" if parts else "label the images" if added else "nothing was added"

    def _same(self, one: str, other: str) -> bool:
        return filecmp.cmp(self.folder.path(one), self.folder.path(other), shallow=False)


def _check_text(path: Path, name: str) -> None:
    """One text that cannot be read would stop all teaching."""
    if not is_xml_name(name):
        read_text(path)
    elif not read_page_xml(path):
        raise GlyphlearnError("not an ALTO or PAGE file")


def _wrapping(uploads: list[Upload]) -> int:
    """Return how many folders hold all of the files."""
    levels = zip(*(upload.parts[:-1] for upload in uploads), strict=False)
    return len([*takewhile(lambda names: len(set(names)) == 1, levels)])


def _is_pdf(upload: Upload) -> bool:
    return upload.name.lower().endswith(".pdf")


def _stem(name: str) -> str:
    return folded(posixpath.splitext(name)[0])
