"""The ways of recognising, by the names that `--method` takes."""

from glyphlearn.methods.engine import Engine
from glyphlearn.methods.protocol import Recogniser

METHODS: dict[str, type[Recogniser]] = {"auto": Engine}
