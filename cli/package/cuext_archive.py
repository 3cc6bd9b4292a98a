"""Write a wheel so that its bytes depend on its files alone, and read one only as far as its RECORD vouches for it."""

from __future__ import annotations

import base64
import csv
import email.parser
import hashlib
import io
import json
import os
import time
import zipfile
import zlib
from typing import IO, Any

from cuext_helper import serve

FIRST_ZIP_TIME = 315532800  # 1980
LAST_ZIP_TIME = 4354819199  # 2107
MOST_BYTES = 16 << 30  # packed or unpacked
MOST_TEXT = 16 << 20  # of a file that is read whole
DEEPEST = 50  # of the manifest, which an index nests further
DAMAGE = (OSError, ValueError, KeyError, EOFError, RuntimeError, csv.Error, zipfile.BadZipFile, zlib.error)


def record_hash(digest: Any) -> str:
    """Spell a hash as RECORD does."""
    return f"{digest.name}={base64.urlsafe_b64encode(digest.digest()).rstrip(b'=').decode()}"


def check_size(size: int) -> None:
    """Refuse a wheel of that many bytes if it is past the limit."""
    if size > MOST_BYTES:
        raise ValueError(f"it is larger than {MOST_BYTES >> 30} GiB")


def pour(source: IO[bytes], digest: Any, target: IO[bytes]) -> Any:
    """Add all of `source` to `digest` and to `target`, unless it is too large."""
    size = 0
    for piece in iter(lambda: source.read(1 << 20), b""):
        size += len(piece)
        check_size(size)
        digest.update(piece)
        target.write(piece)
    return digest


def pack(request: dict[str, Any]) -> dict[str, Any]:
    """Write `files`, which are relative to `root`, to `wheel`, with a RECORD in `dist_info`."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
    date = time.gmtime(min(max(int(epoch) if epoch.isdecimal() else 0, FIRST_ZIP_TIME), LAST_ZIP_TIME))[:6]
    method = zipfile.ZIP_DEFLATED if request["compress"] else zipfile.ZIP_STORED
    record_name = request["dist_info"] + "/RECORD"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(request["wheel"], "w") as wheel:

        def add(name: str, content: bytes, is_program: bool) -> None:
            entry = zipfile.ZipInfo(name, date)
            entry.external_attr = (0o100755 if is_program else 0o100644) << 16
            wheel.writestr(entry, content, method)

        for name in sorted(request["files"], key=lambda name: (name.startswith(request["dist_info"] + "/"), name)):
            path = os.path.join(os.fsencode(request["root"]), name.encode())
            with open(path, "rb") as file:
                content = file.read()
            add(name, content, bool(os.stat(path).st_mode & 0o100))
            rows.writerow([name, record_hash(hashlib.sha256(content)), len(content)])
        rows.writerow([record_name, "", ""])
        add(record_name, record.getvalue().encode(), False)
    return {}


def text_of(wheel: zipfile.ZipFile, name: str) -> str:
    """Return a small file of the wheel."""
    if name not in wheel.namelist():
        raise ValueError(f"it has no {name}")
    if wheel.getinfo(name).file_size > MOST_TEXT:
        raise ValueError(f"its {name} is larger than {MOST_TEXT >> 20} MiB")
    return wheel.read(name).decode()


def manifest_of(wheel: zipfile.ZipFile, name: str) -> Any:
    """Return it only if cuext can read it in turn, so that one wheel can't spoil the answer for all."""
    manifest = json.loads(text_of(wheel, name))
    level = [manifest]
    for _ in range(DEEPEST):
        tables = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, (dict, list)))
        level = [inner for table in tables for inner in table]
    if level:
        raise ValueError(f"its {name} is nested more than {DEEPEST} levels deep")
    json.dumps(manifest, allow_nan=False, ensure_ascii=False).encode()  # Python alone takes NaN and half a character
    return manifest


def check_files(wheel: zipfile.ZipFile, dist_info: str, root: str) -> None:
    """Compare each file with RECORD, and unpack it under `root` unless that is empty."""
    hashes = {row[0]: row[1] for row in csv.reader(io.StringIO(text_of(wheel, dist_info + "/RECORD"))) if len(row) > 1}
    entries = [entry for entry in wheel.infolist() if not entry.is_dir()]
    if sum(entry.file_size for entry in entries) > MOST_BYTES:
        raise ValueError(f"it unpacks to more than {MOST_BYTES >> 30} GiB")
    for name in sorted(set(hashes) - set(wheel.namelist())):
        raise ValueError(f"it lacks {name}, which its RECORD lists")
    for entry in entries:
        name = entry.filename
        if name.startswith("/") or ".." in name.split("/"):
            raise ValueError(f"its file {name} lies outside it")
        if name in (f"{dist_info}/RECORD{suffix}" for suffix in ("", ".jws", ".p7s")):
            continue
        algorithm = hashes.get(name, "").partition("=")[0]
        if algorithm not in ("sha256", "sha384", "sha512"):
            raise ValueError(f"its RECORD has no hash of {name}")
        path = os.path.join(os.fsencode(root), name.encode()) if root else os.fsencode(os.devnull)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with wheel.open(entry) as source, open(path, "wb") as target:
            if record_hash(pour(source, hashlib.new(algorithm), target)) != hashes[name]:
                raise ValueError(f"its {name} does not have the hash that its RECORD gives")
        if root:
            os.chmod(path, 0o755 if entry.external_attr >> 16 & 0o100 else 0o644)


def read(path: str, root: str = "") -> dict[str, Any]:
    """Return the fields of cuext::WheelFacts."""
    try:
        check_size(os.path.getsize(path))
        with zipfile.ZipFile(path) as wheel:
            folders = {name.partition("/")[0] for name in wheel.namelist() if "/" in name}
            found = [folder for folder in folders if folder.endswith(".dist-info")]
            if len(found) != 1:
                raise ValueError(f"it has {len(found)} .dist-info folders")
            check_files(wheel, found[0], root)
            metadata = email.parser.HeaderParser().parsestr(text_of(wheel, found[0] + "/METADATA"))
            if not metadata["Name"] or not metadata["Version"]:
                raise ValueError("its METADATA has no name or no version")
            manifest = found[0] + "/cuext-wheel.json"
            return {
                "stem": found[0][: -len(".dist-info")],
                "name": metadata["Name"],
                "version": metadata["Version"],
                "requires_python": metadata["Requires-Python"] or "",
                "manifest": manifest_of(wheel, manifest) if manifest in wheel.namelist() else None,
            }
    except DAMAGE as error:
        return {"problem": str(error) or type(error).__name__}


def answer(request: dict[str, Any]) -> Any:
    """Pack one wheel, or read several."""
    if "files" in request:
        return pack(request)
    return [read(path, request["root"]) for path in request["wheels"]]


if __name__ == "__main__":
    serve(answer)
