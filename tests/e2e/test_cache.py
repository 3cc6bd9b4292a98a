"""What is reused, and that nothing stale ever is."""

import fcntl
import functools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import faults
import projects
import pytest
import toolchains
from harness import Environment, ccache_counts, link_packages, link_torch


def test_a_second_checkout_compiles_nothing_and_has_the_same_fingerprint(env, tmp_path):
    first = env.cuext("build", projects.plain(tmp_path / "one" / "project", answer=1001)).module
    second = env.cuext("build", shutil.copytree(tmp_path / "one" / "project", tmp_path / "another place"))
    assert (first["cached"], second.module["cached"]) == (False, True)
    assert second.module["fingerprint"] == first["fingerprint"]
    assert "compiled" not in second.stderr


def test_only_what_an_edit_reaches_is_compiled_even_with_its_old_time_restored(env, tmp_path):
    first = env.cuext("build", projects.plain(tmp_path, answer=1002))
    header = tmp_path / "src/answer.h"
    before = header.stat()
    projects.set_answer(tmp_path, 1003)
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    second = env.cuext("build", tmp_path)
    assert env.evaluate_built(second) == "1003"
    assert second.module["fingerprint"] != first.module["fingerprint"]
    assert "compiled src/kernel.cu" in second.stderr
    assert "binding.cpp" not in second.stderr


def test_a_new_header_that_hides_an_old_one_is_seen(env, tmp_path):
    projects.plain(tmp_path, extension='include_dirs=["first", "second"]')
    files = {"src/answer.h": "#include <value.h>\n", "first/notes.txt": "", "second/value.h": "#define ANSWER 2\n"}
    assert env.evaluate_built(env.cuext("build", projects.write(tmp_path, files))) == "2"
    projects.write(tmp_path, {"first/value.h": "#define ANSWER 1\n"})
    assert env.evaluate_built(env.cuext("build", tmp_path)) == "1"


def test_setup_py_runs_again_only_when_something_that_it_read_changes(env, tmp_path):
    runs = tmp_path / "runs"
    before = f"import ctypes, flags\nctypes.CDLL(None).mkdir({bytes(runs)!r}, 0o700)"  # leaves no trace in Python
    project = projects.plain(tmp_path / "p", answer="VALUE", before=before, extension="define_macros=flags.MACROS")
    projects.write(project, {"flags.py": "MACROS = [('VALUE', '1')]\n"})
    env.cuext("build", project).ok()
    runs.rmdir()
    env.cuext("build", project, "--install").ok()
    env.cuext("build", project).ok()
    assert not runs.exists()
    projects.write(project, {"flags.py": "MACROS = [('VALUE', '2')]\n"})
    assert "flags.py" in env.cuext("verify", project).fails("stale-binary")["summary"]
    assert env.evaluate_built(env.cuext("build", project)) == "2"


def test_a_new_source_behind_a_link_is_seen(env, tmp_path):
    project = projects.plain(tmp_path / "project")
    (project / "src").rename(tmp_path / "shared")
    (project / "src").symlink_to(tmp_path / "shared")
    projects.write(project, {"setup.py": projects.setup_py("glob.glob('src/*.c*')", "_demo", before="import glob")})
    env.cuext("build", project).ok()
    projects.write(project, {"src/new.cpp": "int added() { return 1005; }\n"})
    assert "compiled src/new.cpp" in env.cuext("build", project).ok().stderr


def test_an_edit_to_a_python_file_is_installed_without_compiling(env, tmp_path):
    env.cuext("build", projects.packaged(tmp_path), "--install").ok()
    projects.write(tmp_path, {"demo/__init__.py": "edited = True\n"})
    assert env.cuext("build", tmp_path, "--install").module["cached"]
    assert env.evaluate("demo", "m.edited") == "True"


def test_a_damaged_cache_is_only_slower(env, tmp_path):
    cache, project = tmp_path / "cache", projects.plain(tmp_path / "project")
    first = env.cuext("build", project, CUEXT_CACHE_DIR=cache).module
    for file in cache.rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    second = env.cuext("build", project, CUEXT_CACHE_DIR=cache)
    assert env.evaluate_built(second) == "42"
    assert (second.module["cached"], second.module["fingerprint"]) == (False, first["fingerprint"])


def test_builds_at_once_share_a_cache(env, tmp_path):
    project = projects.plain(tmp_path, answer=1004)
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(lambda _: env.cuext("build", project), range(3)))
    assert len({report.module["fingerprint"] for report in reports}) == 1
    assert {env.evaluate_built(report) for report in reports} == {"1004"}


@pytest.mark.slow
def test_each_compile_says_why(env, tmp_path):
    def reasons(*flags, **variables):
        return env.cuext("build", tmp_path, *flags, **variables).ok().json["compiled"]["_why"]

    projects.plain(tmp_path, module="_why", answer=1006)
    assert set(reasons("--arch", "8.0")) == {"src/binding.cpp", "src/kernel.cu"}
    assert reasons("--arch", "8.0") == {}
    projects.set_answer(tmp_path, 1007)
    assert reasons("--arch", "8.0") == {"src/kernel.cu": "src/answer.h changed"}
    assert "code=sm_86 is new" in reasons("--arch", "8.6")["src/kernel.cu"]


def test_a_kernel_that_needs_no_torch_serves_another_torch_and_module(env, tmp_path, cache):
    env.cuext("build", projects.plain(tmp_path / "a", answer=1008)).ok()
    packages = tmp_path / "site-packages"
    packages.mkdir()
    link_packages(packages, lambda name: name != "torch" and not name.startswith(("pip", "cuext")))
    link_torch(packages)  # another torch, as far as its place and the times of its files go
    other = Environment(tmp_path / "env", [packages], cache)
    report = other.cuext("build", projects.plain(tmp_path / "b", module="_other", answer=1008))
    assert list(report.json["compiled"]["_other"]) == ["src/binding.cpp"]
    assert other.evaluate_built(report) == "1008"


def test_the_cache_keeps_to_its_limit_and_loses_the_oldest_first(env, tmp_path):
    own = {"CUEXT_CACHE_DIR": tmp_path / "cache"}
    project = projects.plain(tmp_path / "project")
    env.cuext("build", project, **own).ok()
    size = env.cuext("cache", **own).ok().json["cache"]["bytes"]
    old = tmp_path / "cache/v1/blobs" / ("0" * 64)
    old.write_bytes(bytes(4 << 20))
    os.utime(old, (1, 1))
    limit = size + (2 << 20)
    report = env.cuext("build", projects.set_answer(project, 1009), CUEXT_CACHE_SIZE=limit, **own)
    assert not old.exists() and env.evaluate_built(report) == "1009"
    assert env.cuext("build", projects.set_answer(project, 42), **own).module["cached"]
    assert env.cuext("cache", "trim", "--max-size", "20K", **own).json["cache"]["bytes"] <= 20 << 10

    toolchain = projects.write(tmp_path / "cache/toolchains", {"kept": ""})
    assert env.cuext("cache", "clear", **own).json["cache"]["bytes"] == 0 and (toolchain / "kept").exists()


def test_a_trim_spares_what_a_running_build_may_need(env, tmp_path):
    env.cuext("cache", CUEXT_CACHE_DIR=tmp_path).ok()
    recent, old = "1" * 64, "2" * 64
    blobs = projects.write(tmp_path / "v1/blobs", {recent: "1", old: "2"})
    os.utime(blobs / old, (1, 1))
    with (tmp_path / "v1/in-use").open("w+") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        env.cuext("cache", "clear", CUEXT_CACHE_DIR=tmp_path).ok()
    assert [blob.name for blob in blobs.iterdir()] == [recent]


def test_a_build_that_is_killed_leaves_no_lock_and_no_half_entry(env, tmp_path):
    slow = "".join(f"__global__ void k{i}(float* x) {{ *x = sinf(*x + {i}); }}\n" for i in range(40))
    project = projects.plain(tmp_path, answer=1010)
    projects.write(project, {"src/kernel.cu": slow + projects.PLAIN_KERNEL})
    for tool in (b"cicc", b"ptxas"):
        with faults.started(env, "build", project) as process:
            assert process.stderr.readline().startswith("running")
            assert faults.wait_until(functools.partial(faults.is_running, tool, process.pid))
            process.kill()
    assert env.evaluate_built(env.cuext("build", project)) == "1010"


@pytest.mark.slow
def test_ccache_as_a_launcher_answers_a_cleared_cache(env, tmp_path):
    if shutil.which("ccache") is None:
        pytest.skip("ccache is not installed")
    own = {"CUEXT_CACHE_DIR": tmp_path / "cache", "CCACHE_DIR": tmp_path / "ccache"}
    project = projects.plain(tmp_path / "project")
    env.cuext("build", project, "--launcher", "ccache", **own).ok()
    shutil.rmtree(tmp_path / "cache/v1/objects")
    report = env.cuext("build", project, CMAKE_CUDA_COMPILER_LAUNCHER="ccache", **own)
    assert len(report.json["compiled"]["_demo"]) == 2 and env.evaluate_built(report) == "42"
    assert ccache_counts(env, **own)[0] == 2


@pytest.mark.slow
def test_sccache_as_a_launcher(env, tmp_path):
    sccache = toolchains.from_conda_forge("sccache", "sccache") / "bin/sccache"
    own = {
        "CUEXT_CACHE_DIR": tmp_path / "cache",
        "SCCACHE_DIR": tmp_path / "s",
        "SCCACHE_SERVER_UDS": tmp_path / "socket",
    }
    project = projects.plain(tmp_path / "project")
    env.succeeds([sccache, "--start-server"], **own)
    try:
        for _ in range(2):
            shutil.rmtree(tmp_path / "cache/v1/objects", ignore_errors=True)
            assert env.evaluate_built(env.cuext("build", project, "--launcher", sccache, **own)) == "42"
        stats = json.loads(env.run([sccache, "--show-stats", "--stats-format=json"], **own).stdout)["stats"]
    finally:
        env.run([sccache, "--stop-server"], **own)
    assert stats["requests_executed"] >= 4 and stats["cache_hits"]["counts"]
