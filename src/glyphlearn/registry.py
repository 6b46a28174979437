"""The ways of recognising, by the names that `--method` takes. Each is imported when it is first used."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from glyphlearn.glyphs.classifier import Classifier

_HOMES = {"auto": ("glyphs.ensemble", "Ensemble")} | {
    name: ("papers.recognisers", name.title())
    for name in ("pcnc", "lira", "som", "lvq", "mlvq", "tlvq", "gng", "art")
}


class _Methods(Mapping[str, type[Classifier]]):
    def __getitem__(self, name: str) -> type[Classifier]:
        module, kind = _HOMES[name]
        return getattr(import_module(f"glyphlearn.{module}"), kind)

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


METHODS = _Methods()
