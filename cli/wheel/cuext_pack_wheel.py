"""Pack a laid-out tree as a wheel."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import zipfile
from typing import Any

from cuext_helper import serve


def pack(request: dict[str, Any]) -> bool:
    """Write `files`, which are relative to `root`, to `wheel`, with a RECORD in `dist_info`."""
    record_name = request["dist_info"] + "/RECORD"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(request["wheel"], "w") as wheel:
        for name in request["files"]:
            path = os.path.join(request["root"], name)
            with open(path, "rb") as file:
                content = file.read()
            entry = zipfile.ZipInfo(name)
            entry.external_attr = os.stat(path).st_mode << 16
            wheel.writestr(entry, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            rows.writerow([name, "sha256=" + digest, len(content)])
        rows.writerow([record_name, "", ""])
        wheel.writestr(record_name, record.getvalue())
    return True


if __name__ == "__main__":
    serve(pack)
