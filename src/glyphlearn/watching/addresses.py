"""Naming a stream's address without its secrets."""

import re

_ADDRESS = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]+://)(?P<authority>[^/?#]*)(?P<rest>.*)", re.I | re.S)
_HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?", re.I)
_MISTYPED = re.compile(r":.*@|\?.*=|://", re.S)  # an address whose scheme is missing or wrong


def is_address(source: str) -> bool:
    return bool(_ADDRESS.match(source))


def without_secrets(source: str) -> str:
    """Return an address's scheme, host and port only, as cameras take passwords in paths and queries too.

    Anything that does not look like an address is returned as it is.
    """
    if not (address := _ADDRESS.match(source)):
        return "the address" if _MISTYPED.search(source) else source
    host = address["authority"].rpartition("@")[2]
    # With a later @, what looks like the host may be the start of a password that has a slash in it.
    return address["scheme"] + (host if _HOST.fullmatch(host) and "@" not in address["rest"] else "...")
