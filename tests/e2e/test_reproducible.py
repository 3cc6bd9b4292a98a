"""The same sources and tools give the same bytes, and --check-reproducible says where they don't."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import projects
import pytest
import wheels
from harness import BINARY, ROOT, Environment, ccache_counts, link_packages, words
from wheels import ARCH, only_wheel


@pytest.fixture
def elsewhere(tmp_path):
    """Runs cuext as another machine would: with another environment, cache, umask, locale, clock and job count."""
    (tmp_path / "their packages").mkdir()
    packages = link_packages(tmp_path / "their packages", lambda name: not name.startswith("cuext"))
    other = Environment(tmp_path / "their-env", [packages], tmp_path / "their/own/cache")
    variables = {"LC_ALL": "C", "TZ": "AWAY-13", "USER": "other", "PYTHONHASHSEED": "7"}

    def cuext(*arguments, **more):
        command = ["sh", "-c", 'umask 077; exec "$@"', "sh", BINARY, *arguments, "--jobs", "3", "--json"]
        return other.report(command, **variables, **more)

    return cuext


@pytest.mark.slow
def test_a_bundled_extensions_wheel(env, elsewhere, nvcc, gxx, tmp_path):
    command = ("wheel", "hash-encoder", *ARCH, "--nvcc", nvcc, "--host-compiler", gxx)
    # The usual cache, which the set-up has filled for the tests' own Python.
    first = env.cuext(*command, "--out", tmp_path / "1", "--python", sys.executable, CUEXT_CACHE_DIR=None)
    second = elsewhere(*command, "--out", tmp_path / "2")
    sources = [file for file in (ROOT / "extensions/hash_encoder/src").iterdir() if file.suffix in (".cpp", ".cu")]
    assert len(second.json["compiled"]["cuext_hash_encoder._C"]) == len(sources)
    assert only_wheel(first).read_bytes() == only_wheel(second).read_bytes()


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["-lineinfo"], []),
        pytest.param(["-G", "-g"], [], marks=pytest.mark.slow),
        pytest.param([], ["--launcher", "ccache"], marks=pytest.mark.slow),
    ],
)
def test_a_setup_py_projects_wheel(env, elsewhere, tmp_path, flags, options):
    here = wheels.with_traps(tmp_path / "project", flags)
    there = wheels.with_traps(tmp_path / "deeper/it's a copy", flags, reverse=True)
    first = env.cuext("wheel", here, *ARCH, *options, "--out", tmp_path / "1", CCACHE_DIR=tmp_path / "c1")
    second = elsewhere("wheel", there, *ARCH, *options, "--out", tmp_path / "2", CCACHE_DIR=tmp_path / "c2")
    assert only_wheel(first).read_bytes() == only_wheel(second).read_bytes()


@pytest.mark.slow
def test_the_check_names_the_section_that_holds_a_path(env, tmp_path):
    label = """define_macros=[("LABEL", f'"{here}"')]"""
    project = projects.plain(tmp_path / "project", extension=label)
    report = env.cuext("wheel", project, *ARCH, "--out", tmp_path / "dist", "--check-reproducible")
    assert "section .rodata" in report.fails("not-reproducible")["summary"] and "/project'" in words(report.findings[0])
    assert report.json["reproducible"] is False and not report.json["wheels"] and not (tmp_path / "dist").exists()


@pytest.mark.slow
def test_the_check_passes_relocatable_device_code(env, tmp_path):
    relocatable = "dlink=True, extra_compile_args={'nvcc': ['-rdc=true']}"
    project = projects.plain(tmp_path / "project", extension=relocatable)
    assert env.cuext("build", project, "--check-reproducible").ok().json["reproducible"] is True


@pytest.fixture
def redis(tmp_path):
    if not (shutil.which("redis-server") and shutil.which("ccache")):
        pytest.skip("redis-server or ccache is not installed")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        while server.poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield f"redis://127.0.0.1:{port}"
        server.terminate()


def test_two_machines_share_compiles_through_redis(env, redis, tmp_path):
    modules, hits = [], []
    for machine in (tmp_path / "one", tmp_path / "another/machine"):
        own = {"CUEXT_CACHE_DIR": machine / "cache", "CCACHE_DIR": machine / "ccache", "CCACHE_REMOTE_STORAGE": redis}
        project = projects.plain(machine / "project")
        projects.write(project, {"src/kernel.cu": "#include <torch/types.h>\nint answer() { return 42; }\n"})
        projects.write(project, {"src/traps.cu": "namespace { __global__ void k() {} }\nvoid* kept = (void*)k;\n"})
        (project / "setup.py").write_text(
            projects.setup_py(["src/binding.cpp", "src/kernel.cu", "src/traps.cu"], "_demo")
        )
        modules.append(Path(env.cuext("build", project, "--launcher", "ccache", **own).module["path"]).read_bytes())
        hits.append(ccache_counts(env, **own))
    assert hits == [(0, 3), (3, 0)] and modules[0] == modules[1]
