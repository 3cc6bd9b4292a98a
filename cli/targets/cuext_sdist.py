"""Get a source archive, check its hash and unpack it."""

from __future__ import annotations

import os
import pathlib
import shutil
import tarfile
import urllib.parse
import zipfile
from typing import Any

from cuext_helper import is_within, serve
from cuext_transfer import TRANSFER_ERRORS, Remote

MOST_BYTES = 8 << 30


def check_members(sizes: dict[str, int], folder: str) -> None:
    """Refuse an archive that would write outside `folder`, or fill the disk."""
    for name in sizes:
        if not is_within(os.path.normpath(os.path.join(folder, name)), folder):
            raise ValueError(f"its file {name} lies outside its folder")
    if sum(sizes.values()) > MOST_BYTES:
        raise ValueError(f"it unpacks to more than {MOST_BYTES >> 30} GiB")


def unpack(archive: str, folder: str) -> None:
    """A link becomes a copy of its target, so that nothing can be written through one."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            check_members({each.filename: each.file_size for each in zipped.infolist()}, folder)
            zipped.extractall(folder)
        return
    with tarfile.open(archive) as tar:
        check_members({each.name: each.size for each in tar}, folder)
        for member in tar:
            try:
                content = tar.extractfile(member)
            except KeyError:  # a link to something else
                continue
            if content is not None:
                path = os.path.normpath(os.path.join(folder, member.name))
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "wb") as file:
                    shutil.copyfileobj(content, file)
                os.chmod(path, 0o755 if member.isfile() and member.mode & 0o100 else 0o644)


def answer(request: dict[str, Any]) -> dict[str, str]:
    """Return the `top` folder of the project and the archive's `sha256`, or a `problem`."""
    url, fragment = (request["url"], "") if request["url"].startswith("/") else urllib.parse.urldefrag(request["url"])
    archive, folder = (os.path.join(request["folder"], name) for name in ("archive", "unpacked"))
    url = pathlib.Path(url).as_uri() if url.startswith("/") else url
    given = {"userinfo": "", "query": "", "variable": "", "hint": "put the login into the URL, or into ~/.netrc"}
    remote = Remote(url, given, request["seconds"])
    try:
        digest = remote.save(url, archive)
        listed = urllib.parse.parse_qs(fragment).get("sha256", [digest])[0].lower()
        if listed != digest:
            raise ValueError(f"its SHA-256 is {digest}, not {listed}")
        unpack(archive, folder)
        entries = [os.path.join(folder, name) for name in os.listdir(folder)]
    except (*TRANSFER_ERRORS, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        return {"problem": remote.credentials.describe(error).partition("\n")[0].rstrip(":")}
    return {"top": entries[0] if len(entries) == 1 and os.path.isdir(entries[0]) else folder, "sha256": digest}


if __name__ == "__main__":
    serve(answer)
