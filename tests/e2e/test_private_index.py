"""An index's credentials, and the command that installs from it. All servers are the tests' own."""

import base64
import shlex
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
import wheels
from harness import BINARY, words
from wheels import only_wheel, served

SECRET = "open-sesame"


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def recording(seen, answer=lambda handler: handler.send_error(404)):
    class Handler(wheels.Quiet):
        def do_GET(self):
            seen.append((self.path, self.headers["Authorization"]))
            answer(self)

    return Handler


def redirect(handler, url):
    handler.send_response(302)
    handler.send_header("Location", url)
    handler.end_headers()


@pytest.fixture
def build(env, packaged, tmp_path):
    """With no compiler, so that it ends after the index was asked."""

    def run(url, **variables):
        variables = {"no_proxy": "*", "GITHUB_ACTIONS": "true", "NETRC": tmp_path / "netrc", **variables}
        report = env.cuext("build", packaged[0], "--prebuilt", url, "--nvcc", "/none", "-v", **variables)
        assert SECRET not in report.text + report.stderr
        return report

    return run


@pytest.mark.parametrize(
    "url",
    [
        f"https://me:{SECRET}@127.0.0.1:1/",
        f"https://{SECRET}@127.0.0.1:1/",
        f"https://me:it's/{SECRET}?#@127.0.0.1:1/",
        f"https://127.0.0.1:1/?token={SECRET}",
        f"htps:/me:{SECRET}@127.0.0.1:1",
        f"me:{SECRET}@127.0.0.1:1",
    ],
)
def test_no_usage_error_shows_it(bare_env, url):
    for arguments in (
        ["build", ".", "--prebuild", url],
        ["build", ".", f"--prebuild={url}"],
        ["build", ".", f"--prebuilt {url}"],
        ["build", "--prebuilt", "--install", url],
        ["doctor", ".", "--prebuilt", url],
        ["run", "cuext", "build", ".", "--prebuilt", url],
        ["index", url],
        [url],
    ):
        process = bare_env.run([BINARY, *arguments], GITHUB_ACTIONS="true")
        assert process.returncode == 2 and SECRET not in process.stdout + process.stderr, arguments


def test_a_url_that_is_not_understood_is_not_shown(build):
    build(f"me:{SECRET}@127.0.0.1:1").fails("target-not-found", 2)
    build(f"http://me:a/{SECRET}@127.0.0.1:1").fails("usage", 2)


def test_the_url_beats_the_variable_which_beats_netrc(build, tmp_path):
    seen = []
    netrc = tmp_path / "netrc"
    with served(tmp_path, recording(seen, lambda handler: handler.send_error(401, f"not {SECRET}"))) as url:
        netrc.write_text(f"machine 127.0.0.1 login file password {SECRET}\n")
        build(url.replace("//", f"//{SECRET}@"), CUEXT_PREBUILT_AUTH="other")
        build(url, CUEXT_PREBUILT_AUTH=f"variable:{SECRET}")
        build(f"{url}/?token={SECRET}")
        netrc.write_text("default login any password other\n")
    assert seen == [
        ("/cuext-index.json", basic(f"{SECRET}:")),
        ("/cuext-index.json", basic(f"variable:{SECRET}")),
        (f"/cuext-index.json?token={SECRET}", basic(f"file:{SECRET}")),
    ]
    with served(tmp_path, recording(seen, lambda handler: handler.send_error(401))) as url:
        build(url)
        assert seen[-1][1] is None
        netrc.write_text(f"machine 127.0.0.1 login file pasword{SECRET}\n")
        assert "can't be read" in words(build(url).finding("index-unreadable"))


def test_another_server_gets_none_but_those_of_its_own_link(build, tmp_path):
    first, second = [], []
    with served(tmp_path, recording(second)) as other:
        targets = ["/moved", other + "/a", other.replace("//", f"//its:{SECRET}@") + "/b", f"gopher://a:{SECRET}@b/"]
        with served(tmp_path, recording(first, lambda handler: redirect(handler, targets.pop(0)))) as url:
            for _ in range(3):
                build(url.replace("//", "//me:mine@") + "?key=mine").finding("index-unreadable")
    assert first[1] == ("/moved?key=mine", basic("me:mine"))
    assert second == [("/a", None), ("/b", basic(f"its:{SECRET}"))]


def family(pid):
    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    return [pid, *(each for child in children for each in family(child))]


def test_no_process_shows_it_and_a_kill_leaves_it_nowhere(env, packaged, tmp_path):
    asked, done = threading.Event(), threading.Event()
    with served(tmp_path, recording([], lambda _: (asked.set(), done.wait()))) as url:
        command = [BINARY, "build", packaged[0], "--prebuilt=" + url.replace("//", f"//me:{SECRET}@") + f"?t={SECRET}"]
        variables = env.environ(no_proxy="*", CUEXT_PREBUILT_AUTH=SECRET)
        with subprocess.Popen(command, env=variables, cwd=env.cwd) as process:
            try:
                assert asked.wait(120)
                pids = family(process.pid)
                shown = b"".join(
                    Path(f"/proc/{pid}/{part}").read_bytes() for pid in pids for part in ("cmdline", "environ")
                )
            finally:
                process.kill()
                done.set()
    assert b"cuext_download" in shown and SECRET.encode() not in shown
    left = list(Path(variables["CUEXT_CACHE_DIR"]).glob("*/work/*/*.json"))
    assert left and not any(SECRET in path.read_text() for path in left)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_printed_command_does_not_take_a_stranger_s_package(env, packaged, tmp_path, installer):
    index, public = tmp_path / "our index", tmp_path / "public"
    index.mkdir()
    shutil.copy(only_wheel(packaged[1]), index)
    (public / "demo-kernels").mkdir(parents=True)
    with zipfile.ZipFile(public / "demo-kernels/demo_kernels-99-py3-none-any.whl", "w") as archive:
        archive.writestr(
            "demo_kernels-99.dist-info/METADATA", "Metadata-Version: 2.1\nName: demo-kernels\nVersion: 99\n"
        )
        archive.writestr("demo_kernels-99.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("demo_kernels-99.dist-info/RECORD", "")
    start = [env.python, "-m", "pip"] if installer == "pip" else [sys.executable, "-m", "uv", "--no-cache", "pip"]
    with served(index) as url, served(public) as stranger:
        settings = dict.fromkeys(["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX"], stranger)
        for options in ([], ["--url", url.replace("//", f"//me:{SECRET}@")]):
            (command,) = env.cuext("index", index, *options).ok().json["install"]
            assert SECRET not in command
            chosen = ["--python", env.python] if installer == "uv" else []
            env.succeeds([*start, *shlex.split(command)[1:], *chosen], no_proxy="*", **settings)
            assert [path.name[:18] for path in env.site.glob("demo_kernels-*")] == ["demo_kernels-1.2.0"]
            env.reset()
