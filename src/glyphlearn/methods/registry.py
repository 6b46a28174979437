"""The ways of recognising, by the names that `--method` takes. Each is imported when it is first used."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from glyphlearn.methods.protocol import Recogniser

_HOMES = {"auto": ("engine", "Engine")} | {
    name: ("papers.recognisers", name.title())
    for name in ("pcnc", "lira", "som", "lvq", "mlvq", "tlvq", "gng", "art")
}


class _Methods(Mapping[str, type[Recogniser]]):
    def __getitem__(self, name: str) -> type[Recogniser]:
        module, kind = _HOMES[name]
        return getattr(import_module(f"glyphlearn.methods.{module}"), kind)

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


METHODS = _Methods()
