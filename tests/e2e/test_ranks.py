"""Several cuexts at once, as the ranks of a training job start them; and an upgrade of cuext under a build."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import faults
import projects
import pytest
import stand_ins
from harness import BINARY, Report, write_program

RANKS = 8


@pytest.mark.parametrize(
    ("flags", "is_cold"),
    [
        pytest.param(["--install", "--out", "out"], False, id="both"),
        pytest.param(["--install"], True, id="install-cold", marks=pytest.mark.slow),
        pytest.param(["--out", "out"], True, id="out-cold", marks=pytest.mark.slow),
        pytest.param(["--out", "project"], False, id="in-place", marks=pytest.mark.slow),
    ],
)
def test_eight_builds_compile_and_install_once_and_each_can_import_at_once(env, tmp_path, flags, is_cold):
    answer = 3000 + len("".join(flags))
    project = projects.packaged(env.cwd / "project", answer=answer)
    variables = {"CUEXT_CACHE_DIR": tmp_path / "cache"} if is_cold else {}
    folders = [env.site] * ("--install" in flags) + [env.cwd / flags[-1]] * ("--out" in flags)
    ended, all_ended = [], threading.Event()

    def rank(_):
        try:
            with faults.started(env, "build", project, *flags, **variables) as process:
                report = Report(faults.finished(process)).ok()
        finally:
            ended.append(True)
            if len(ended) == RANKS:
                all_ended.set()
        while True:
            for folder in folders:
                assert faults.printed(env, "import demo; print(demo.answer)", folder) == str(answer)
            if all_ended.wait(0.5):
                return report

    with ThreadPoolExecutor(RANKS) as pool:
        reports = list(pool.map(rank, range(RANKS)))
    progress = "".join(report.stderr for report in reports)
    once = ["compiled src/kernel.cu", "linked demo._C"]
    once += ["compiled src/binding.cpp"] * is_cold + ["installing demo"] * ("--install" in flags)
    assert [progress.count(line) for line in once] == [1] * len(once), progress
    assert len({report.module["fingerprint"] for report in reports}) == 1
    for folder in folders:  # or a later build would take the module for the user's file
        assert any(name.endswith(".so") for name in json.loads(next(folder.glob("*/cuext.json")).read_text())["files"])
    assert faults.temporaries(*folders, tmp_path) == []


def test_eight_fetches_of_one_toolchain_download_it_once(env, gxx, tmp_path):
    variables = stand_ins.conda(env, tmp_path / "conda", f"echo >> {tmp_path}/fetches; {stand_ins.delivering(gxx)}")

    def rank(_):
        env.cuext("toolchain", "install", "--only", "gcc", CUEXT_TOOLCHAIN_DIR=tmp_path / "tools", **variables).ok()

    with ThreadPoolExecutor(RANKS) as pool:
        list(pool.map(rank, range(RANKS)))
    assert (tmp_path / "fetches").read_text() == "\n"


@pytest.mark.parametrize("moment", ["compile", pytest.param("setup.py", marks=pytest.mark.slow)])
def test_a_build_goes_on_with_its_own_program_when_cuext_is_replaced(env, tmp_path, moment):
    own = shutil.copy(BINARY, tmp_path / "cuext")
    other = write_program(tmp_path / "other", "echo another version; exit 1")
    flags, before = ["--jobs", "1"], ""
    if moment == "compile":
        flags += ["--launcher", write_program(tmp_path / "launcher", f'mv {other} {own} 2>/dev/null; exec "$@"')]
    else:
        before = f"os.replace({str(other)!r}, {str(own)!r})"
    project = projects.packaged(tmp_path / "project", answer=3100 + len(moment), before=before)
    env.report([own, "build", project, "--out", tmp_path / "out", *flags, "--json"]).ok()
    assert not other.exists()
    assert faults.printed(env, "import demo; print(demo.answer)", tmp_path / "out") == str(3100 + len(moment))
