"""`cuext index`, and installing from it with pip, uv and `build --prebuilt`, with no compiler at hand."""

import base64
import hashlib
import os
import re
import shutil
import sys
import zipfile

import projects
import pytest
import wheels
from harness import snapshot, without_programs, words
from wheels import only_wheel, served


@pytest.fixture(scope="module")
def no_compiler(tmp_path_factory):
    def compiles(name):
        return re.search(r"nvcc|[gc]\+\+|gcc|clang|^cc$|^ld|^as$|cmake|ninja", name)

    path = without_programs(tmp_path_factory.mktemp("path") / "bin", os.environ["PATH"], compiles)
    return {"PATH": path, "CUDA_HOME": None, "no_proxy": "127.0.0.1"}


@pytest.fixture
def project(packaged, tmp_path):
    return shutil.copytree(packaged[0], tmp_path / "checkout")


@pytest.fixture
def index(env, packaged, tmp_path):
    """The folder, its one tree, and its one wheel."""
    folder = tmp_path / "index"
    (folder / "a b&c").mkdir(parents=True)
    wheel = folder / "a b&c" / only_wheel(packaged[1]).name
    shutil.copyfile(only_wheel(packaged[1]), wheel)
    (tree,) = env.cuext("index", folder).ok().json["indexes"]
    return folder, os.path.basename(tree), wheel


def refused(env, project, place, *options):
    """No compiler is named that exists, so a wheel that is passed over leaves nothing installed."""
    report = env.cuext("build", project, "--install", "--prebuilt", place, "--nvcc", "/none", *options, no_proxy="*")
    assert report.status == 1 and not list(env.site.glob("demo*"))
    return report


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_installer_takes_the_wheel_from_the_index(env, project, index, no_compiler, installer):
    folder, tree, _ = index
    start = [env.python, "-m", "pip", "--isolated", "install", "--disable-pip-version-check"]
    if installer == "uv":
        start = [sys.executable, "-m", "uv", "pip", "install", "--no-config", "--no-deps", "--python", env.python]
    with served(folder) as url:
        command = [*start, "--no-cache-dir", "--index-url", f"{url}/{tree}", "Demo_Kernels"]
        env.succeeds(command, UV_DEFAULT_INDEX=None, UV_INDEX=None, **no_compiler)
    assert env.run([env.python.parent / "demo-answer"], **no_compiler).stdout == "42\n"
    assert "demo._C" in env.cuext("verify", **no_compiler).ok().json["verified"]


def test_the_pages_have_hashes_and_follow_the_wheels(env, index):
    folder, tree, wheel = index
    page = (folder / tree / "demo-kernels/index.html").read_text()
    assert "../../a%20b%26c/demo_kernels-1.2.0%2B" in page and 'data-requires-python="&gt;=3.8"' in page
    assert f"#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}" in page
    before = snapshot(folder)
    assert env.cuext("index", folder).ok() and snapshot(folder) == before
    wheel.write_bytes(wheel.read_bytes()[:-40])
    assert wheel.name in env.cuext("index", folder).fails("wheel-damaged")["summary"] and not (folder / tree).exists()
    (folder / "index.html").write_text("mine")
    assert (
        "output-conflict" in env.cuext("index", folder).ids("error") and (folder / "index.html").read_text() == "mine"
    )
    env.cuext("index", env.cwd).fails("target-not-found", 2)


class NeedsPassword(wheels.Quiet):
    def do_GET(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"lab:s3cret").decode():
            return self.send_error(401)
        super().do_GET()


def test_prebuilt_installs_without_a_compiler_and_verify_knows_the_checkout(env, packaged, project, index, no_compiler):
    with served(index[0], NeedsPassword) as url:
        private = url.replace("//", "//lab:s3cret@")
        report = env.cuext("build", project, "--install", "--prebuilt", private, "--arch", "8.6", **no_compiler)
    assert report.pairing is None and report.module["fingerprint"] == packaged[1].module["fingerprint"]
    assert "s3cret" not in report.text + report.stderr and env.evaluate("demo._C", "m.answer") == "42"
    projects.set_answer(project, 43)
    assert "answer.h" in env.cuext("verify", **no_compiler).fails("stale-binary")["summary"]


def test_what_differs_is_named_and_the_project_is_compiled(env, packaged, project):
    folder = only_wheel(packaged[1]).parent
    projects.write(project, {"demo/more.py": "", "demo/table.txt": "3\n"})
    said = words(refused(env, project, folder, "--arch", "7.0").finding("no-prebuilt-wheel"))
    assert all(part in said for part in ("new: demo/more.py", "changed: demo/table.txt", "7.5+PTX, wanted 7.0"))
    projects.set_answer(project, 43)
    report = env.cuext("build", project, "--install", "--prebuilt", folder).ok()
    assert "changed: src/answer.h" in words(report.finding("no-prebuilt-wheel"))
    assert env.evaluate("demo._C", "m.answer") == "43"


def test_a_wrong_hash_a_damaged_wheel_and_an_index_that_is_down(env, project, index):
    folder, _, wheel = index
    wheels.rewrite(wheel, lambda name, content: content + b"# more" if name.endswith("__init__.py") else content)
    with served(folder) as url:
        assert refused(env, project, url).ids("warning") == ["wheel-hash-mismatch"]
        assert "404" in words(refused(env, project, url + "/other").finding("index-unreadable"))
    assert "refused" in words(refused(env, project, url).finding("index-unreadable"))
    assert "wheel-hash-mismatch" in refused(env, project, folder).ids("warning")
    assert "demo/__init__.py" in words(refused(env, project, wheel.parent).finding("wheel-damaged"))
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("../outside", "")
        archive.writestr("demo-1.dist-info/RECORD", "")
    assert "outside it" in words(refused(env, project, wheel).finding("wheel-damaged"))
    env.cuext("build", project, "--prebuilt", "nowhere").fails("target-not-found", 2)


def test_a_download_that_is_too_large_is_given_up(env, project, index):
    folder, _, wheel = index
    os.truncate(wheel, 1 << 36)
    with served(folder) as url:
        assert "larger than 16 GiB" in words(refused(env, project, url).finding("index-unreadable"))
