"""Download components of CUDA from NVIDIA's redistributable archives, check their hashes, and unpack them as one."""

from __future__ import annotations

import json
import os
import re
import shutil
import tarfile
import urllib.parse
from typing import Any, NamedTuple

from cuext_credentials import public
from cuext_helper import is_within, serve
from cuext_transfer import TRANSFER_ERRORS, Remote


class FetchError(Exception):
    """Its arguments are a kind that cli/toolchain/redistributables.cpp knows, and the problem in words."""


class Archive(NamedTuple):
    """One component, for one platform."""

    component: str
    version: str
    path: str
    sha256: str

    @property
    def package(self) -> str:
        """Its name in a toolchain's manifest and in a lock."""
        return f"{self.component}-{self.version}-{self.sha256}"


def remote_at(place: str, variable: str, seconds: int) -> Remote:
    """Take the credentials out of the URL, so that only its own host gets them."""
    given = {"userinfo": "", "query": "", "variable": "", "hint": f"give the right password in ~/.netrc or {variable}"}
    if os.path.isdir(place):
        return Remote(os.path.abspath(place), given, seconds)
    try:
        parts = urllib.parse.urlsplit(place)
        userinfo, _, host = parts.netloc.rpartition("@")
        if parts.scheme == "file" or (parts.scheme in ("http", "https") and host):
            given.update(userinfo=userinfo, query="?" + parts.query)
            return Remote(f"{parts.scheme}://{host}{parts.path}", given, seconds)
    except ValueError:  # whose message may quote a password
        pass
    raise FetchError("usage", f"{variable} is no folder and no valid http, https or file URL")


def listed_archives(remote: Remote, request: dict[str, Any]) -> list[Archive]:
    """Return those of the wanted components that the release has. The first it must have."""
    name = f"redistrib_{request['label']}.json"
    try:
        manifest = json.loads(remote.page(name)[0])
    except json.JSONDecodeError:  # a proxy's page, as a rule
        raise FetchError("unreachable", f"what came for {name} is not JSON") from None
    archives = []
    try:
        for component in request["components"]:
            if component == request["components"][0] or request["platform"] in manifest.get(component, {}):
                entry = manifest[component][request["platform"]]
                version = manifest[component]["version"]
                archives.append(Archive(component, version, entry["relative_path"] + "", entry["sha256"].lower()))
    except (KeyError, TypeError, AttributeError):
        raise FetchError("damaged", f"{name} lists no archive of {component} for {request['platform']}") from None
    for archive in archives:
        if not re.fullmatch(r"\w+-\d[\d.]*-[0-9a-f]{64}", archive.package):
            raise FetchError("damaged", f"{name} gives {archive.component} no proper version and SHA-256")
    return archives


def place_for(member: tarfile.TarInfo, component: str, folder: str) -> str:
    """Return where a member goes: without the archive's top folder, and with each licence under its own name."""
    name = re.sub("^lib64/", "lib/", member.name.partition("/")[2])
    path = os.path.normpath(os.path.join(folder, f"licenses/{component}" if name == "LICENSE" else name))
    reached = [path, os.path.join(os.path.dirname(path), member.linkname)] if member.issym() else [path]
    if not all(is_within(os.path.realpath(each), folder) for each in reached):
        raise ValueError(f"its {member.name} leads out of the folder")
    return path


def unpack(file: str, component: str, folder: str, left_out: str) -> None:
    """Add an archive's files to `folder`, other than those whose names match `left_out`."""
    with tarfile.open(file, "r:xz") as archive:
        for member in archive:
            if member.isdir() or re.search(left_out, os.path.basename(member.name)):
                continue
            path = place_for(member, component, folder)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if os.path.lexists(path):
                os.unlink(path)
            if member.issym():
                os.symlink(member.linkname, path)
                continue
            content = archive.extractfile(member)
            if content is None:
                raise ValueError(f"its {member.name} is no file")
            with open(path, "wb") as target:
                shutil.copyfileobj(content, target)
            os.chmod(path, 0o755 if member.mode & 0o100 else 0o644)


def fetch(remote: Remote, request: dict[str, Any]) -> list[str]:
    """Fill the request's folder, and return the packages in it."""
    try:
        from lzma import LZMAError  # which a Python that was compiled by hand often lacks
    except ImportError:
        raise FetchError("unreachable", "this Python has no lzma module to unpack the archives with") from None
    archives = listed_archives(remote, request)
    packages = sorted(archive.package for archive in archives)
    for package in sorted(set(request["locked"]) - set(packages)):
        raise FetchError("damaged", f"it does not list {package}")
    for archive in archives:
        name = os.path.basename(archive.path)
        print("fetching", name)
        actual = remote.save(archive.path, request["download"])
        if actual != archive.sha256:
            raise FetchError("damaged", f"{name} has the SHA-256 {actual}, but is listed with {archive.sha256}")
        try:
            unpack(request["download"], archive.component, os.path.realpath(request["folder"]), request["left_out"])
        except (OSError, ValueError, KeyError, EOFError, LZMAError, tarfile.TarError) as error:
            raise FetchError("damaged", f"can't unpack {name}: {error}") from None
    return packages


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Return `packages`, or else `kind`, `problem` and the `place` that was asked."""
    place = ""
    try:
        # A mirror's URL may hold a password, so it is in no request.
        remote = remote_at(
            os.environ.get(request["variable"]) or request["url"], request["variable"], request["seconds"]
        )
        place = public(remote.base)
        try:
            return {"packages": fetch(remote, request)}
        except TRANSFER_ERRORS as error:
            raise FetchError("unreachable", remote.credentials.describe(error)) from None
    except FetchError as error:
        return {"kind": error.args[0], "problem": error.args[1], "place": place}


if __name__ == "__main__":
    serve(answer)
