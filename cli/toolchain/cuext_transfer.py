"""Download from a server or a folder: follow redirects, ask a busy server again, and resume a cut transfer."""

from __future__ import annotations

import hashlib
import http.client
import io
import os
import pathlib
import socket
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import IO, Any

from cuext_credentials import Credentials, public

MOST_TEXT = 256 << 20
MOST_BYTES = 16 << 30
RETRIES = 5
FIRST_PAUSE = 0.25  # seconds; it doubles with each retry
LONGEST_PAUSE = 20  # that a server may ask for
BUSY_STATUSES = (429, 500, 502, 503, 504, 520, 527)
TRANSFER_ERRORS = (OSError, ValueError, http.client.HTTPException)


class CutError(OSError):
    """The answer ended or stalled before it was whole."""


def is_temporary(error: Exception) -> bool:
    """Tell whether asking again may help. It does not where no server answers at all."""
    if isinstance(error, urllib.error.HTTPError):
        return error.code in BUSY_STATUSES
    return isinstance(getattr(error, "reason", error), (CutError, ConnectionResetError, BrokenPipeError))


def pause_before(retry: int, error: Exception) -> float:
    """Return the seconds to wait: those that the server asks for, or else more each time."""
    asked = error.headers.get("Retry-After", "") if isinstance(error, urllib.error.HTTPError) else ""
    return min(float(asked) if asked.isdecimal() else FIRST_PAUSE * (1 << retry), LONGEST_PAUSE)


def receive(stream: Any, file: IO[bytes], limit: int) -> None:
    """Write an answer's body: after what `file` holds if it is the rest of that, and otherwise in its place."""
    is_partial = getattr(stream, "status", None) == http.HTTPStatus.PARTIAL_CONTENT
    is_rest = is_partial and stream.headers.get("Content-Range", "").startswith(f"bytes {file.tell()}-")
    if not is_rest:
        file.seek(0)
        file.truncate()
        if is_partial:
            raise CutError("the server sent another part of it than was asked for")
    total = stream.headers.get("Content-Range", "").rpartition("/")[2] if is_rest else ""
    promised = int(total) if total.isdecimal() else file.tell() + int(stream.headers.get("Content-Length") or 0)
    while max(promised, file.tell()) <= limit:
        try:
            piece = stream.read(1 << 20)
        except (http.client.IncompleteRead, socket.timeout, ssl.SSLError, ConnectionError) as error:
            raise CutError(f"the transfer was cut after {file.tell()} bytes") from error
        if not piece and file.tell() < promised:
            raise CutError(f"the transfer was cut after {file.tell()} of {promised} bytes")
        if not piece:
            return
        file.write(piece)
    raise ValueError("it is larger than " + (f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"))


class Remote:
    """The files under a URL, or in a folder."""

    def __init__(self, place: str, given: dict[str, str], seconds: int) -> None:
        parts = urllib.parse.urlsplit(pathlib.Path(place).as_uri() if place.startswith("/") else place)
        path = parts.path[: -len("index.html")] if parts.path.endswith("/index.html") else parts.path
        self.base = f"{parts.scheme}://{parts.netloc}{path.rstrip('/')}/"
        self.is_local = parts.scheme == "file"
        self.seconds = seconds
        self.credentials = Credentials(self.base, given)
        self.opener = urllib.request.build_opener(self.credentials)

    def open(self, url: str, start: int) -> Any:
        """Return a stream, which may begin at byte `start`. A server can't name a file of this machine."""
        if not self.is_local:
            request = self.credentials.request(url)
            if start:
                request.add_header("Range", f"bytes={start}-")
            return self.opener.open(request, None, self.seconds)
        if urllib.parse.urlsplit(url).scheme != "file":
            raise ValueError(f"it links to {public(url)}")
        url += "index.html" if url.endswith("/") else ""
        path = urllib.request.url2pathname(urllib.parse.urlsplit(url).path)
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError(f"{path} is not a regular file")
        return self.opener.open(url, None, self.seconds)

    def copy(self, link: str, file: IO[bytes], limit: int) -> str:
        """Write what `link` names into `file`, and return the URL that it came from in the end."""
        retry = 0
        while True:
            try:
                with self.open(urllib.parse.urljoin(self.base, link), file.tell()) as stream:
                    receive(stream, file, limit)
                    return str(stream.url)
            except TRANSFER_ERRORS as error:
                if retry == RETRIES or not is_temporary(error):
                    raise
                time.sleep(pause_before(retry, error))
                retry += 1

    def page(self, link: str) -> tuple[str, str]:
        """Return a text, and the URL that its own links are relative to."""
        content = io.BytesIO()
        url = self.copy(link, content, MOST_TEXT)
        return content.getvalue().decode(errors="replace"), url

    def save(self, link: str, target: str) -> str:
        """Return the SHA-256 of what was saved."""
        digest = hashlib.sha256()
        with open(target, "w+b") as file:
            self.copy(link, file, MOST_BYTES)
            file.seek(0)
            for piece in iter(lambda: file.read(1 << 20), b""):
                digest.update(piece)
        return digest.hexdigest()
