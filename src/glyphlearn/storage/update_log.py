"""What a model was told since it last agreed with a file, so that saving undoes nobody else's work."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import ModelError
from glyphlearn.storage.model_file import ModelFile, check_target, file_state


class Update(NamedTuple):
    """The fingerprints of the examples that one update `taught`, and of those that it `forgot`."""

    taught: list[bytes]
    forgot: list[bytes]


@dataclass(frozen=True)
class UpdateLog:
    """A model's `updates`, and how many of them each file had when it was last loaded or saved."""

    updates: tuple[Update, ...] = ()
    stored: dict[Path, int] = field(default_factory=dict)

    def after(self, taught: Examples, forgot: Examples) -> Self:
        return replace(self, updates=(*self.updates, Update(taught.fingerprints(), forgot.fingerprints())))

    def stored_in(self, path: FilePath) -> Self:
        return replace(self, stored=self.stored | {file_state(path).path: len(self.updates)})

    def check_replaceable(self, path: FilePath, examples: Examples) -> None:
        """Raise if writing these examples over a model would lose one of its own, or undo a change to it."""
        if not check_target(path):
            return
        try:
            stored = ModelFile(path).examples()
        except ModelError as error:
            raise ModelError(
                f"{error.cause}. To replace it all the same, use --force (force=True)", path
            ) from error
        known = self.stored.get(file_state(path).path)
        news, ours, theirs = self.updates[known:], examples.fingerprints(), stored.fingerprints()
        if known is not None:
            taught = {mark for update in news for mark in update.taught}
            held = set(zip(theirs, stored.labels, strict=True))
            for name, mark, label in zip(examples.names, ours, examples.labels, strict=True):
                if mark not in taught and (mark, label) not in held:
                    raise ModelError(
                        f"it has changed since it was loaded: {name} was forgotten or relabelled, and saving "
                        "would undo that. Load it again and repeat the update",
                        path,
                    )
        kept = set(ours).union(*(update.forgot for update in news))
        if lost := [name for name, mark in zip(stored.names, theirs, strict=True) if mark not in kept]:
            raise ModelError(
                f"{len(lost)} of its examples would be lost, such as {lost[0]}. "
                "Add to the model with --update (Model.update), or replace it with --force (force=True)",
                path,
            )
