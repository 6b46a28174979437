"""Serve a folder's studio on this machine only."""

import errno
import os
import socket
from contextlib import nullcontext
from typing import Any

import uvicorn

from glyphlearn.errors import GlyphlearnError
from glyphlearn.studio.guard import Guard
from glyphlearn.studio.routes import make_app
from glyphlearn.studio.workspace import Workspace

HOST = "127.0.0.1"


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Leave Ctrl+C to the program. Uvicorn would wait for requests, and no change needs it to."""
        return nullcontext()


class Studio:
    """Listens from the start, on any free port if `port` is 0, and answers while `run` runs."""

    def __init__(self, folder: str | os.PathLike[str], port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
            raise GlyphlearnError(f"port {port} {cause}; choose another with --port") from error
        # Otherwise each answer on a kept connection waits 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = self._socket.getsockname()[1]
        self.url = f"http://{HOST}:{port}/"
        try:
            self._workspace = Workspace(folder)
        except BaseException:
            self._socket.close()
            raise
        app = Guard(make_app(self._workspace), port)
        self._server = _Server(
            uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        )

    def run(self) -> None:
        """Until `stop` or Ctrl+C."""
        try:
            self._server.run([self._socket])
        finally:
            self._workspace.state.close()

    def stop(self) -> None:
        self._server.should_exit = True
