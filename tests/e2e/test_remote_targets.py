"""`build`, `wheel`, `doctor` and `verify --fix` with git URLs, sdists, packages and requirement files."""

import base64
import io
import json
import shutil
import tarfile

import projects
import pytest
import tiny
import wheels
from harness import committed, git, words
from indexes import Index, head, pure_project


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path / "index")


@pytest.fixture
def cuext(env, index, tmp_path):
    variables = {"PIP_INDEX_URL": index.url, "PIP_NO_INDEX": None, "CUEXT_TOOLCHAIN_DIR": tmp_path / "tools"}
    return lambda *arguments: env.cuext(*arguments, **variables)


def test_a_git_url_gives_its_revision_and_is_fetched_again_for_a_fix(env, cuext, tmp_path):
    tiny.project(tmp_path / "hub/in side", "_demo", 1)
    git(committed(tmp_path / "hub"), "tag", "v1")
    url = f"git+{(tmp_path / 'hub').as_uri()}@v1#subdirectory=in%20side"
    commit = head(tmp_path / "hub")
    tiny.set_answer(tmp_path / "hub/in side", 1, 2)
    git(tmp_path / "hub", "commit", "-am", "later")
    module = cuext("build", url, "--install").module
    assert [each["name"] for each in cuext("doctor", url).json["extensions"]["modules"]] == ["_demo"]

    shutil.rmtree(tmp_path / "tools")
    (env.site / module["path"]).write_bytes((env.site / module["path"]).read_bytes()[:2000])
    assert cuext("verify", "--fix").ok().json["rebuilt"] == [url.replace("@v1", "@" + commit)]
    assert env.evaluate("_demo", "m.answer") == "1"


def test_an_sdist_is_taken_by_its_file_by_its_name_and_from_a_requirements_file(env, cuext, index, tmp_path):
    first = index.sdist("demo", "1.0", tiny.project(tmp_path / "first", "_demo", 1))
    index.sdist("demo", "2.0", tiny.project(tmp_path / "second", "_demo", 2))
    index.sdist("plain", "1.0", pure_project(tmp_path / "plain", "plain"))
    assert env.evaluate_built(cuext("build", "demo")) == "2"
    assert len(cuext("wheel", first, "--arch", "8.0", "--out", "dist").ok().json["wheels"]) == 1
    projects.write(env.cwd, {"requirements.txt": "plain\ntqdm\ndemo<2\n"})
    report = cuext("build", "-r", "requirements.txt")
    assert env.evaluate_built(report) == "1" and "plain, tqdm" in report.stderr


@pytest.mark.slow
def test_a_fix_rebuilds_what_pip_took_from_an_index(env, cuext, index, tmp_path):
    index.sdist("demo", "0.0.0", tiny.project(tmp_path / "demo", "_demo", 7, "install_requires=['wget']"))
    report = cuext("build", "demo", "--install")
    module = report.module
    assert "demo needs wget" in report.finding("dependencies-missing")["summary"]
    (record,) = env.site.glob("demo-*.dist-info")
    assert json.loads((record / "cuext.json").read_text())["origin"] == "demo==0.0.0"
    for name in ("cuext.json", "direct_url.json"):  # as pip leaves it
        (record / name).unlink()
    (env.site / module["path"]).write_bytes((env.site / module["path"]).read_bytes()[:2000] + b"libtorch")
    assert cuext("verify", "--fix").ok().json["rebuilt"] == ["demo==0.0.0"]
    assert env.evaluate("_demo", "m.answer") == "7"


def test_a_name_that_is_likely_a_mistake_fetches_nothing(env, cuext, index, tmp_path):
    for name in ("encodr", "tinycudann"):
        index.sdist(name, "1.0", tiny.project(tmp_path / name))
    tiny.project(env.cwd / "encoder")
    assert cuext("build", "encodr").fails("target-not-found", 2)["fix"]["text"] == "Did you mean encoder?"
    assert "github.com/NVlabs/tiny-cuda-nn" in words(cuext("build", "tinycudann").fails("target-not-found", 2))
    assert not (tmp_path / "tools").exists()


def test_a_bad_archive_is_refused(cuext, index, tmp_path):
    with tarfile.open(tmp_path / "out-1.0.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../../../../escaped"), io.BytesIO())
    assert "outside its folder" in words(cuext("build", archive.name).fails("fetch-failed"))
    changed = index.sdist("demo", "1.0", tiny.project(tmp_path / "demo"))
    changed.write_bytes(changed.read_bytes() + b"\0")
    assert "SHA-256" in words(cuext("build", "demo==1.0").fails("fetch-failed"))


def test_a_token_in_a_url_is_never_shown(cuext):
    unclear = cuext("build", "git+http://user:secret#1@127.0.0.1:1/lab/demo.git")
    assert unclear.status == 2 and "secret" not in unclear.text + unclear.stderr
    report = cuext("build", "git+http://user:secret@127.0.0.1:1/lab/demo.git@main")
    assert "lab/demo.git at main" in report.fails("fetch-failed")["summary"]
    assert "secret" not in report.text + report.stderr


def test_an_sdist_comes_from_an_index_that_wants_a_password_and_is_busy_once(env, index, tmp_path):
    index.sdist("demo", "1.0", tiny.project(tmp_path / "demo", "_demo"))
    busy = [503]

    class Handler(wheels.Quiet):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:secret").decode():
                return self.send_error(401)
            return self.send_error(busy.pop()) if busy and self.path.endswith(".gz") else super().do_GET()

    with wheels.served(index.folder, Handler) as url:
        variables = {"PIP_INDEX_URL": url.replace("://", "://me:secret@"), "CUEXT_TOOLCHAIN_DIR": tmp_path / "tools"}
        report = env.cuext("doctor", "demo==1.0", **variables).ok()
    assert [each["name"] for each in report.json["extensions"]["modules"]] == ["_demo"]
    assert not busy and "secret" not in report.text + report.stderr
