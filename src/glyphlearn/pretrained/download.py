"""Downloading one file from the Hugging Face hub, giving up quickly if the hub does not answer.

This streams through the hub client's HTTP session, and so follows its endpoint, proxy and offline settings.
It avoids `hf_hub_download`, which retries a silent hub for minutes and reports on the user's environment.
"""

import hashlib
import re
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import chain
from pathlib import Path
from threading import Thread

from glyphlearn.files import replacing
from glyphlearn.progress import Progress

ANSWER_SECONDS = 2.5  # until the first bytes; teaching waits this long whenever a firewall drops the request
STALL_SECONDS = 10  # between later bytes, when a hub that has answered deserves more patience

Chunk = tuple[bytes, float]  # some bytes, and the share of the file that has arrived with them


class DownloadError(Exception):
    """A download that failed. Its message is a few words on why."""


def download(repository: str, revision: str, path: Path, progress: Progress) -> None:
    """Write the repository's file of the same name to `path`, whole or not at all."""
    from huggingface_hub import constants, get_session, hf_hub_url

    if constants.HF_HUB_OFFLINE:
        raise DownloadError("HF_HUB_OFFLINE is set")
    get_session()  # Loading the certificates does not count against the hub's time.
    chunks = _stream(hf_hub_url(repository, path.name, revision=revision))
    first = _first_in_time(chunks)
    with replacing(path) as file:
        for data, done in chain([first], chunks):
            file.write(data)
            progress("Downloading the pretrained network", done)


def _stream(url: str) -> Iterator[Chunk]:
    """Yield a file's bytes, and check them against the SHA-256 that the hub gives for large files."""
    from huggingface_hub import get_session

    digest = hashlib.sha256()
    try:
        with get_session().stream("GET", url, timeout=STALL_SECONDS, follow_redirects=True) as response:
            if response.status_code != 200:
                raise DownloadError(f"the hub answered with status {response.status_code}")
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise DownloadError("a web page came in its place, as from a network that wants a login")
            size = int(response.headers.get("Content-Length", 0))
            for data in response.iter_bytes():
                digest.update(data)
                yield data, response.num_bytes_downloaded / size if size else 0.0
    except DownloadError:
        raise
    except Exception as error:  # The client's HTTP library, and so its errors, change with its version.
        raise DownloadError(f"the connection failed: {' '.join(str(error).split())}") from error
    expected = re.search("[0-9a-f]{64}", [*response.history, response][0].headers.get("X-Linked-ETag", ""))
    if expected and expected[0] != digest.hexdigest():
        raise DownloadError("it arrived damaged")


def _first_in_time(chunks: Iterator[Chunk]) -> Chunk:
    """Wait for the first chunk in a thread, as socket timeouts miss DNS and start anew for each address."""
    first: Future[Chunk] = Future()

    def wait() -> None:
        try:
            first.set_result(next(chunks))
        except StopIteration:
            first.set_exception(DownloadError("it arrived empty"))
        except DownloadError as error:
            first.set_exception(error)

    Thread(target=wait, daemon=True).start()  # An executor's thread would hold up the process's exit.
    try:
        return first.result(ANSWER_SECONDS)
    except TimeoutError:
        raise DownloadError("the hub did not answer") from None
