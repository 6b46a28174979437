"""A listening socket, and the server that answers on it."""

import errno
import ipaddress
import socket
import threading
from contextlib import nullcontext
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from glyphlearn.errors import GlyphlearnError
from glyphlearn.service.guard import Guard

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "GLYPHLEARN_TOKEN"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stopping: threading.Event) -> None:
        super().__init__(config)
        self._stopping = stopping

    async def on_tick(self, counter: int) -> bool:
        """Return whether to stop."""
        return await super().on_tick(counter) or self._stopping.is_set()

    def capture_signals(self) -> Any:
        """Leave Ctrl+C to the program. Uvicorn would wait for requests, and none needs it to."""
        return nullcontext()


class Listener:
    """Listens from the start, on any free port if `port` is 0, and answers while `run` runs.

    An address that other machines can reach is refused unless there is a `token` to ask of them.
    """

    def __init__(self, port: int = 0, host: str = LOOPBACK, token: str | None = None) -> None:
        family, address = _resolved(host, port)
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise GlyphlearnError(
                f"other machines can reach {host}, so a token is needed; "
                f"set the variable {TOKEN_VARIABLE} to a long random text"
            )
        try:
            self._socket = socket.create_server(address, family=family)
        except OSError as error:
            if error.errno == errno.EADDRNOTAVAIL:
                raise GlyphlearnError("this machine has no such address", host) from error
            fault = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
            raise GlyphlearnError(f"port {port} {fault}; choose another with --port") from error
        # Otherwise each answer on a kept connection waits 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = self._socket.getsockname()[1]
        names = [f"[{name}]" if ":" in name else name for name in (host.lower(), address[0], "localhost")]
        self.url = f"http://{names[0]}:{port}/"
        self._hosts = {name + f":{port}" * (port != 80) for name in names}
        self._token, self._stopping = token, threading.Event()

    def run(self, app: ASGIApp) -> None:
        """Answer with `app`, behind the guard, until `stop` or Ctrl+C."""
        guarded = Guard(app, self._hosts, self._token)
        config = uvicorn.Config(guarded, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        with self._socket:
            _Server(config, self._stopping).run([self._socket])

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        """Give up the port without having run."""
        self._socket.close()


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, Any]:
    """Return one address, IPv4 if there is one, so that what is checked is what is bound."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError) as error:
        raise GlyphlearnError(f"{host!r} is not a name or an address of this machine") from error
    return family, address
