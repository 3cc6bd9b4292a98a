"""Read an index's listing, or download the wheel that one of its pages links to."""

from __future__ import annotations

import hashlib
import html.parser
import http.client
import json
import os
import pathlib
import urllib.parse
import urllib.request
from typing import Any

from cuext_archive import pour
from cuext_credentials import Credentials, public
from cuext_helper import serve

MOST_TEXT = 256 << 20


class Links(html.parser.HTMLParser):
    """Collects the targets of a page's links."""

    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Note one tag."""
        self.targets += [value for name, value in attrs if tag == "a" and name == "href" and value]


class Index:
    """An index at a URL, or in a folder."""

    def __init__(self, place: str, given: dict[str, str], seconds: int) -> None:
        parts = urllib.parse.urlsplit(pathlib.Path(place).as_uri() if place.startswith("/") else place)
        path = parts.path[: -len("index.html")] if parts.path.endswith("/index.html") else parts.path
        self.base = f"{parts.scheme}://{parts.netloc}{path.rstrip('/')}/"
        self.is_local = parts.scheme == "file"
        self.seconds = seconds
        self.credentials = Credentials(self.base, given)
        self.opener = urllib.request.build_opener(self.credentials)

    def open(self, url: str) -> Any:
        """Return a stream. A server's index can't name a file of this machine."""
        if not self.is_local:
            return self.opener.open(self.credentials.request(url), None, self.seconds)
        if urllib.parse.urlsplit(url).scheme != "file":
            raise ValueError(f"it links to {public(url)}")
        url += "index.html" if url.endswith("/") else ""
        path = urllib.request.url2pathname(urllib.parse.urlsplit(url).path)
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError(f"{path} is not a regular file")
        return self.opener.open(url, None, self.seconds)

    def text(self, name: str) -> str:
        """Return a file, by its URL relative to the index."""
        with self.open(urllib.parse.urljoin(self.base, name)) as stream:
            content: bytes = stream.read(MOST_TEXT + 1)
        if len(content) > MOST_TEXT:
            raise ValueError(f"its {name} is larger than {MOST_TEXT >> 20} MiB")
        return content.decode(errors="replace")

    def save(self, url: str, target: str) -> str:
        """Return the hash of what was saved."""
        with self.open(url) as stream, open(target, "wb") as file:
            promised = int(stream.headers.get("Content-Length") or 0)
            return str(pour(stream, hashlib.sha256(), file, promised).hexdigest())

    def download(self, page: str, target: str) -> dict[str, str]:
        """Save the wheel that is named as `target` is; return the hash that `page` gives for it, and its own."""
        links = Links()
        links.feed(self.text(page))
        for link in links.targets:
            url, fragment = urllib.parse.urldefrag(urllib.parse.urljoin(urllib.parse.urljoin(self.base, page), link))
            if urllib.parse.unquote(urllib.parse.urlsplit(url).path.rpartition("/")[2]) != os.path.basename(target):
                continue
            digest = self.save(url, target)
            return {"listed": fragment.partition("sha256=")[2].lower(), "actual": digest}
        raise ValueError(f"its page {page} does not link to {os.path.basename(target)}")


def answer(request: dict[str, Any]) -> dict[str, str]:
    """Return `text`, or the hashes of a download, or `problem`."""
    with open(request["credentials"], encoding="utf-8") as file:
        given = json.load(file)
    try:
        index = Index(request["index"], given, request["seconds"])
    except ValueError:
        return {"problem": "the URL's host or port is not valid"}
    try:
        if "target" in request:
            return index.download(request["name"], request["target"])
        return {"text": index.text(request["name"])}
    except (OSError, ValueError, http.client.HTTPException) as error:
        return {"problem": index.credentials.describe(error)}


if __name__ == "__main__":
    serve(answer)
