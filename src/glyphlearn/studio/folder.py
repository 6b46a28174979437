"""The studio's folder, and the only way to a file in it. Names are relative, with forward slashes."""

import os
import re
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from glyphlearn.datasets.sources import STUDIO
from glyphlearn.errors import GlyphlearnError
from glyphlearn.files import read_text
from glyphlearn.images.folders import SYSTEM_NAMES, visible_entries

STAGING = f"{STUDIO}/files"  # what is about to be added, and what was removed or replaced
MAX_STEM = 160  # bytes of a name's 255, which leaves room for what is added to the name of a cut line
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff<>:"/\\|?*]|^\.|\.$')

Move = tuple[str, str]  # the name that a file has, and the one that it gets


class Folder:
    """A file's stamp tells it from any other that has had its name, and stays the same when it is moved.

    The page knows a file by its key, which is its stamp and its name. So it cannot show a picture that was
    replaced, or change one that it has not shown.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.root = Path(path).resolve()
        if self.root.exists() and not self.root.is_dir():
            raise GlyphlearnError("this is a file; give a folder of images", path)
        self.path(STAGING).mkdir(parents=True, exist_ok=True)

    def path(self, name: str) -> Path:
        """Return the path, but raise if the name leads out of the folder, or through a link."""
        path = self.root / name
        if "\0" in name or not path.is_relative_to(self.root) or Path(os.path.realpath(path)) != path:
            raise GlyphlearnError("not a file in the studio's folder", name)
        return path

    def files(self, under: str = "") -> dict[str, str]:
        """Return each file's stamp, at any depth in name order, without hidden files and links."""
        return dict(self._walk(str(self.path(under)), under and f"{under}/"))

    def _walk(self, path: str, prefix: str) -> Iterator[tuple[str, str]]:
        for entry in visible_entries(path) if Path(path).is_dir() else ():
            if entry.is_dir(follow_symlinks=False):
                yield from self._walk(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield prefix + entry.name, _stamp(entry.inode(), entry.stat())

    def stamp(self, name: str) -> str | None:
        """Return a file's stamp, or None if there is no such file."""
        path = self.path(name)
        return _stamp((status := path.stat()).st_ino, status) if path.is_file() else None

    def name_of(self, key: str) -> str:
        """Return the name in a key, but raise if that file is not the one that the page was shown."""
        stamp, _, quoted = key.partition("/")
        if self.stamp(name := unquote(quoted, errors="surrogateescape")) != stamp:
            raise GlyphlearnError("it was moved or replaced after it was shown", name)
        return name

    def text(self, name: str) -> str:
        """Return a text file's content without the space around it, or "" if there is no such file."""
        return read_text(path).strip() if (path := self.path(name)).is_file() else ""

    def spare(self, like: str = "") -> str:
        """Return an unused name in the staging folder."""
        return f"{STAGING}/{secrets.token_hex(6)}-{portable(PurePosixPath(like).name)}"

    def stage(self, content: bytes, like: str = "") -> str:
        """Write a file in the staging folder, from which a move puts it in place whole."""
        path = self.path(name := self.spare(like))
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return name

    def writing(self, name: str, content: bytes | str) -> list[Move]:
        """Return the moves that give a file this content. Text gets a line ending."""
        content = f"{content}\n".encode() if isinstance(content, str) else content
        return [*self.removing([name]), (self.stage(content, name), name)]

    def removing(self, names: Iterable[str]) -> list[Move]:
        """Return the moves that take away those of these files that exist."""
        return [(name, self.spare(name)) for name in names if self.path(name).is_file()]

    def free(self, under: str, wanted: Iterable[str]) -> list[str]:
        """Return the names under a subfolder, numbered where they would collide on any system."""
        parent = self.path(under)
        taken = {folded(path.name) for path in parent.iterdir()} if parent.is_dir() else set()
        names = []
        for name in map(PurePosixPath, wanted):
            chosen = next(choice for choice in numbered(name.name) if folded(choice) not in taken)
            taken.add(folded(chosen))
            names.append(str(PurePosixPath(under, chosen)))
        return names

    def relative(self, message: object) -> str:
        """Return a message with the names that the page shows in place of whole paths."""
        return str(message).replace(f"{self.root}{os.sep}", "")


def key_of(name: str, stamp: str | None) -> str:
    return f"{stamp}/{quote(name, errors='surrogateescape')}"


def numbered(name: str) -> Iterator[str]:
    """Yield a.png, a-2.png, a-3.png and so on."""
    stem, ending = os.path.splitext(name)  # noqa: PTH122
    return (name if n == 1 else f"{stem}-{n}{ending}" for n in count(1))


def portable(name: str) -> str:
    """Return a file's or folder's name as it is, unless some system would refuse or hide it.

    Such characters are spelt by their code points, and a long name is cut short before its endings.
    """
    name = _FORBIDDEN.sub(lambda found: f"U{ord(found[0]):04X}", name.strip())
    stem, endings = re.fullmatch(r"(.*?)((?:\.[A-Za-z]\w{0,4}){0,2})", name, re.DOTALL).groups()  # type: ignore[union-attr]
    name = stem.encode()[:MAX_STEM].decode(errors="ignore").rstrip(" .") + endings
    return f"_{name}" if not name or _DEVICE.match(name) or name.lower() in SYSTEM_NAMES else name


def folded(name: str) -> str:
    """Return a name as the systems that ignore case and the spelling of accents see it."""
    return unicodedata.normalize("NFC", name).casefold()


def _stamp(inode: int, status: os.stat_result) -> str:
    return f"{inode:x}-{status.st_size:x}-{status.st_mtime_ns:x}"
