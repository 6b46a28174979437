"""Serve a folder's studio on this machine only."""

import os

from glyphlearn.service.listener import Listener
from glyphlearn.studio.routes import make_app
from glyphlearn.studio.workspace import Workspace


class Studio:
    """Listens from the start, on any free port if `port` is 0, and answers while `run` runs."""

    def __init__(self, folder: str | os.PathLike[str], port: int = 0) -> None:
        self._listener = Listener(port)
        self.url = self._listener.url
        try:
            self._workspace = Workspace(folder)
        except BaseException:
            self._listener.close()
            raise

    def run(self) -> None:
        """Answer until `stop` or Ctrl+C."""
        try:
            self._listener.run(make_app(self._workspace))
        finally:
            self._workspace.close()

    def stop(self) -> None:
        self._listener.stop()
