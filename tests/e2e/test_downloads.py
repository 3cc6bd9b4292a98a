"""Downloads from servers that redirect, are busy or hang up. All are the tests' own."""

import shutil
from pathlib import Path

import pytest
import wheels
from harness import words
from wheels import only_wheel, served


@pytest.fixture(scope="module")
def index(shared_env, packaged, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "index"
    folder.mkdir()
    shutil.copy(only_wheel(packaged[1]), folder)
    shared_env.cuext("index", folder).ok()
    return folder


@pytest.fixture
def download(env, packaged, index):
    """Build from the index while `trouble` may answer in the server's place. Return the report, and each request."""

    def run(trouble, path="/index"):
        requests = []

        class Handler(wheels.Quiet):
            def do_GET(self):
                requests.append((self.path, self.headers["Range"]))
                if not trouble(self, [each for each, _ in requests].count(self.path)):
                    super().do_GET()

        with served(index.parent, Handler) as url:
            options = ["--prebuilt", url + path, "--nvcc", "/none", "--install", *wheels.ARCH]
            return env.cuext("build", packaged[0], *options, no_proxy="*"), requests

    return run


def answer(handler, status, headers, body=b""):
    handler.send_response(status)
    for name, value in headers.items():
        handler.send_header(name, str(value))
    handler.end_headers()
    handler.wfile.write(body)
    return True


def content(handler):
    return Path(handler.translate_path(handler.path)).read_bytes()


def test_links_are_relative_to_where_a_redirect_leads_and_a_busy_server_is_asked_again(download):
    def trouble(handler, attempt):
        if handler.path.startswith("/old/"):
            return answer(handler, 308, {"Location": handler.path.replace("/old/", "/index/")})
        return attempt == 1 and answer(handler, 503, {})

    report, requests = download(trouble, "/old")
    assert report.ok().ids("warning") == []
    assert [path[:7] for path, _ in requests if path.endswith(".whl")] == ["/index/"] * 2


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_cut_transfer_goes_on_or_starts_again(download, has_ranges):
    def trouble(handler, attempt):
        if handler.path.endswith(".json") and attempt == 1:
            return answer(handler, 200, {"Transfer-Encoding": "chunked"}, b"1\r\n{\r\n")
        if not handler.path.endswith(".whl"):
            return False
        whole = content(handler)
        if attempt == 1:
            return answer(handler, 200, {"Content-Length": len(whole)}, whole[:1000])
        rest = {"Content-Range": f"bytes 1000-{len(whole) - 1}/{len(whole)}"}
        return has_ranges and answer(handler, 206, rest, whole[1000:])

    report, requests = download(trouble)
    assert report.ok().ids("warning") == []
    assert [start for path, start in requests if path.endswith(".whl")] == [None, "bytes=1000-"]


@pytest.mark.parametrize(("status", "attempts"), [(503, 6), (404, 1)])
def test_retries_have_an_end(download, status, attempts):
    report, requests = download(lambda handler, _: answer(handler, status, {"Retry-After": 0}))
    assert str(status) in words(report.finding("index-unreadable")) and len(requests) == attempts


def test_a_transfer_that_stays_cut_is_not_called_a_wrong_hash(download):
    def trouble(handler, attempt):
        if not handler.path.endswith(".whl"):
            return False
        if attempt < 6:  # which spares the pauses
            return answer(handler, 503, {"Retry-After": 0})
        return answer(handler, 200, {"Content-Length": len(content(handler))}, content(handler)[:1000])

    assert "cut after 1000 of" in words(download(trouble)[0].finding("index-unreadable"))
