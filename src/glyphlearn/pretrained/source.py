"""Where PP-OCRv6's files are: in a folder that the user names, or in the Hugging Face hub's cache."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal, Self

from glyphlearn.errors import GlyphlearnError, ModelError, cause, naming, needing
from glyphlearn.pretrained.download import DownloadError, download
from glyphlearn.progress import Progress, silent

VARIABLE = "GLYPHLEARN_PRETRAINED"
OFF = "off"
OWNER = "PaddlePaddle"
NETWORK_FILE, CHARACTERS_FILE = "inference.onnx", "inference.yml"

Setting = str | os.PathLike[str] | None  # "off", a folder, or None for the variable and then the hub
Reason = Literal["off", "not installed", "unreachable"]


@dataclass(frozen=True)
class Repository:
    """One of PaddlePaddle's repositories on the hub, at a pinned revision, and the files that are used."""

    name: str
    revision: str
    files: tuple[str, ...]
    role: str  # what messages call it


RECOGNISER = Repository(
    "PP-OCRv6_small_rec_onnx",
    "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    (NETWORK_FILE, CHARACTERS_FILE),
    "network",
)
DETECTOR = Repository(
    "PP-OCRv6_small_det_onnx", "28fe5895c24fd108c19eb3e8479f4ab385fbfc62", (NETWORK_FILE,), "text detector"
)


class PretrainedUnavailable(GlyphlearnError):
    """The pretrained network cannot be had, though no file is at fault. `reason` says why."""

    def __init__(self, cause: str, path: object = None, reason: Reason = "not installed") -> None:
        super().__init__(cause, path)
        self.reason = reason

    def at(self, path: object) -> Self:
        moved = super().at(path)
        moved.reason = self.reason
        return moved


def other_weights(setting: str | None) -> ModelError:
    """Return the error for a network that is not the one that a model was taught with."""
    return ModelError(
        "the model was taught with other weights of PP-OCRv6 than these; get the same ones, "
        "or reteach it: glyphlearn teach --update -o MODEL",
        setting,
    )


def resolve(setting: Setting) -> str | None:
    """Return "off", a folder's absolute path, or None for the hub. The variable stands in for no setting."""
    setting = setting or os.environ.get(VARIABLE)
    if not setting:
        return None
    return OFF if setting == OFF else os.path.abspath(os.path.expanduser(setting))  # noqa: PTH111


def locate(
    setting: Setting = None, repository: Repository = RECOGNISER, progress: Progress = silent
) -> Path | None:
    """Return the folder that holds a repository's files, downloading them if need be, or None for "off".

    Raise `PretrainedUnavailable` without the extra or the hub, and `GlyphlearnError` if the user's folder
    lacks a file.
    """
    place = resolve(setting)
    if place == OFF:
        return None
    # Unless this is set before its import, ONNX Runtime sends usage data to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    _require("onnxruntime", "google.protobuf", "yaml")
    return _from_hub(repository, progress) if place is None else _from_folder(repository, Path(place))


def _require(*modules: str) -> None:
    with needing("pretrained", "the pretrained network", PretrainedUnavailable):
        for module in modules:
            import_module(module)


def _from_folder(repository: Repository, parent: Path) -> Path:
    folder = parent / repository.name
    for name in repository.files:
        with naming(folder / name):
            if not (folder / name).is_file():
                why = f"no such file; it comes from huggingface.co/{OWNER}/{repository.name}"
                # A folder may hold the recogniser alone, which is all that lines need.
                if repository is DETECTOR and not folder.exists():
                    raise PretrainedUnavailable(why, folder / name)
                raise GlyphlearnError(why, folder / name)
    return folder


def _from_hub(repository: Repository, progress: Progress) -> Path:
    """Return the revision's snapshot in the hub's cache, after downloading the files that it lacks."""
    _require("huggingface_hub.constants")  # It is quicker to import than the client, which is seldom needed.
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{OWNER}--{repository.name}", "snapshots", repository.revision)
    try:
        for name in repository.files:
            if not (folder / name).is_file():
                download(f"{OWNER}/{repository.name}", repository.revision, folder / name, progress)
    except (DownloadError, OSError) as error:
        why, path = (cause(error), folder) if isinstance(error, OSError) else (str(error), None)
        raise PretrainedUnavailable(
            f"the pretrained {repository.role} could not be downloaded ({why}); try again, or copy "
            f"huggingface.co/{OWNER}/{repository.name} into a folder and set {VARIABLE} to that folder",
            path,
            reason="unreachable",
        ) from error
    return folder
