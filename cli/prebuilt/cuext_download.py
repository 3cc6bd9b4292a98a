"""Read an index's listing, or download the wheel that one of its pages links to."""

from __future__ import annotations

import html.parser
import json
import os
import urllib.parse
from typing import Any

from cuext_helper import serve
from cuext_transfer import TRANSFER_ERRORS, Remote


class Links(html.parser.HTMLParser):
    """Collects the targets of a page's links."""

    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Note one tag."""
        self.targets += [value for name, value in attrs if tag == "a" and name == "href" and value]


def download(index: Remote, page: str, target: str) -> dict[str, str]:
    """Save the wheel that is named as `target` is; return the hash that `page` gives for it, and its own."""
    text, page_url = index.page(page)
    links = Links()
    links.feed(text)
    for link in links.targets:
        url, fragment = urllib.parse.urldefrag(urllib.parse.urljoin(page_url, link))
        if urllib.parse.unquote(urllib.parse.urlsplit(url).path.rpartition("/")[2]) == os.path.basename(target):
            return {"listed": fragment.partition("sha256=")[2].lower(), "actual": index.save(url, target)}
    raise ValueError(f"its page {page} does not link to {os.path.basename(target)}")


def answer(request: dict[str, Any]) -> dict[str, str]:
    """Return `text`, or the hashes of a download, or `problem`."""
    with open(request["credentials"], encoding="utf-8") as file:
        given = {**json.load(file), "hint": "give the right password in ~/.netrc or in CUEXT_PREBUILT_AUTH"}
    try:
        index = Remote(request["index"], given, request["seconds"])
    except ValueError:
        return {"problem": "the URL's host or port is not valid"}
    try:
        if "target" in request:
            return download(index, request["name"], request["target"])
        return {"text": index.page(request["name"])[0]}
    except TRANSFER_ERRORS as error:
        return {"problem": index.credentials.describe(error)}


if __name__ == "__main__":
    serve(answer)
