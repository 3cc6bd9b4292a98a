"""The manual's job array, on a real Slurm."""

import hashlib
import sys

import projects
import pytest
import slurm
import tiny
import toolchains
from harness import BINARY, ROOT, write_program
from manual import blocks

# Three cells, so that one of the manual's four tasks has nothing to build. test_matrix.py uses the same environments.
CELLS = [("3.11", "2.11"), ("3.12", "2.11"), ("3.12", "2.4")]
MATRIX = "".join(f'[[matrix]]\npython = "{python}"\ntorch = "{torch}"\n' for python, torch in CELLS)


@pytest.fixture
def cluster():
    with slurm.cluster() as running:
        yield running


def submit_the_recipe(cluster, env, **variables):
    """Return the states that the jobs ended in, and all that they printed."""
    page = blocks(ROOT / "docs/guides/clusters.md")
    (script,) = (block.text for block in page if "#SBATCH" in block.text)
    (commands,) = (block.text for block in page if "wheels.sbatch" in block.text)
    projects.write(env.cwd, {"wheels.sbatch": script})
    env.succeeds(["bash", "-ec", commands], **cluster.variables, **variables)
    states = cluster.finish()
    return states, "".join(log.read_text() for log in sorted(env.cwd.glob("slurm-*.out")))


@pytest.mark.slow
def test_the_job_array_builds_each_cell_s_wheel_and_then_the_index(cluster, bare_env, tmp_path):
    """It fetches three torches, of 5 GB each, which later runs share."""
    tiny.project(bare_env.cwd, "_demo", answer="PY_MINOR_VERSION", name="demo", files={"cuext.toml": MATRIX})
    folder = toolchains.FOLDER / "matrix"
    for kept in (folder / "environments", tmp_path / "cache"):
        kept.mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache/environments").symlink_to(folder / "environments")

    states, logs = submit_the_recipe(cluster, bare_env, CUEXT_CACHE_DIR=tmp_path / "cache", CUEXT_TOOLCHAIN_DIR=folder)
    assert states == {"wheels.sbatch": ["COMPLETED"] * 4, "wrap": ["COMPLETED"]}, logs

    dist = bare_env.cwd / "dist"
    assert len(list(dist.glob("*.whl"))) == len(CELLS), logs
    for version, torch in CELLS:
        (wheel,) = dist.glob(f"demo-*torch{torch}-cp{version.replace('.', '')}-*.whl")
        (page,) = dist.glob(f"*torch{torch}/demo/index.html")
        assert f'#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">{wheel.name}<' in page.read_text()
        (python,) = folder.glob(f"environments/py{version}-torch{torch}-{'?' * 8}/bin/python")
        target = tmp_path / wheel.stem
        install = [sys.executable, "-m", "uv", "pip", "install", "--python", python, "--no-index", "--no-deps"]
        bare_env.succeeds([*install, "--target", target, wheel])
        script = "import torch, _demo; print(f'3.{_demo.answer}')"
        assert bare_env.succeeds([python, "-c", script], PYTHONPATH=target).stdout.strip() == version


@pytest.mark.slow
def test_a_task_that_fails_leaves_no_index_and_no_job_in_the_queue(cluster, bare_env, tmp_path):
    """uv is a stand-in that fails as it does with no network."""
    tiny.project(bare_env.cwd, files={"cuext.toml": MATRIX})
    write_program(tmp_path / "bin/uv", 'echo "error: Failed to fetch"; exit 2')
    own = {"PATH": f"{tmp_path}/bin:{BINARY.parent}:/usr/bin:/bin", "MAMBA_EXE": None, "CONDA_EXE": None}
    states, logs = submit_the_recipe(cluster, bare_env, CUEXT_CACHE_DIR=tmp_path / "cache", **own)
    assert states == {"wheels.sbatch": ["COMPLETED", "FAILED", "FAILED", "FAILED"], "wrap": ["CANCELLED"]}, logs
    assert logs.count("error[fetch-failed]") == len(CELLS) and not list(bare_env.cwd.glob("dist/**/*.html"))
