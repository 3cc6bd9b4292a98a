"""`wheel --matrix`, and what CI systems read of it."""

import json
import sys

import projects
import pytest
import toolchains
from harness import BINARY, words, write_program
from wheels import ARCH

MATRIX = """\
[[matrix]]
python = ["3.10", "3.12"]
torch = ["2.4", "2.8"]
cuda = ["12.1", "12.8"]
exclude = [{ torch = "2.4", cuda = "12.8" }, { torch = "2.8", cuda = "12.1" }]

[[matrix]]
python = "3.12"
torch = "latest"
"""


def configured(folder, text):
    return projects.write(projects.plain(folder), {"cuext.toml": text})


def test_the_list_is_a_job_matrix_and_shards_divide_it(env, tmp_path):
    command = [BINARY, "wheel", configured(tmp_path, MATRIX), "--matrix", "--list"]

    def cells(*options):
        (line,) = env.run([*command, *options]).stdout.splitlines()
        return json.loads(line)["include"]

    every = cells()
    names = ["py3.10-torch2.4-cu121", "py3.12-torch2.4-cu121", "py3.10-torch2.8-cu128", "py3.12-torch2.8-cu128"]
    assert [cell["name"] for cell in every] == [*names, "py3.12-torch-latest"]
    assert all(cells("--shard", cell["shard"]) == [cell] for cell in every)
    for count in (2, 7):
        assert [cell for number in range(count) for cell in cells("--shard", f"{number + 1}/{count}")] == every
    for wrong in ("0/2", "3/2", "1"):
        assert "I/N" in env.report([*command, "--shard", wrong, "--json"]).fails("usage", 2)["summary"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "[matrix]"),
        ('[matrix]\npython = 3.10\ntorch = "2.4"', "in quotes"),
        ('[matrix]\npython = "3.10"\ntorhc = "2.4"', "did you mean torch"),
        ('[matrix]\npython = "3.10"', "both python and torch"),
        ('[matrix]\npython = "3.10"\ntorch = "2.4"\npackages = ["--index-url=x"]', "--index-url"),
    ],
)
def test_a_wrong_matrix_is_refused(env, tmp_path, text, said):
    report = env.cuext("wheel", configured(tmp_path, text), "--matrix", "--list")
    assert said in report.fails("config-invalid", 2)["summary"]


def test_a_cell_that_fails_leaves_nothing_and_stops_no_other(env, tmp_path):
    """uv is a stand-in that fails as it does with no network."""
    write_program(tmp_path / "bin/uv", 'mkdir -p "$4"; echo "error: Failed to fetch"; exit 2')
    project = configured(tmp_path / "project", '[matrix]\npython = ["3.10", "3.11"]\ntorch = "2.4"')
    own = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "CUEXT_CACHE_DIR": tmp_path / "cache", "MAMBA_EXE": None}
    report = env.cuext("wheel", project, "--matrix", "--out", tmp_path / "dist", CONDA_EXE=None, **own)
    assert [cell["failure"] for cell in report.json["matrix"]["include"]] == ["fetch-failed"] * 2
    assert report.status == 1 and "Failed to fetch" in words(report.findings[0])
    assert all(entry.suffix == ".lock" for entry in (tmp_path / "cache/environments").iterdir())


def test_findings_become_annotations_under_github_actions(env, tmp_path):
    project = projects.write(projects.plain(tmp_path / "a,b"), {"setup.py": "\nraise OSError('100%\\n::stop')"})
    done = env.run([BINARY, "build", project], GITHUB_ACTIONS="true", GITHUB_WORKSPACE=tmp_path)
    (line,) = (line for line in done.stderr.splitlines() if line.startswith("::error"))
    assert line.startswith("::error file=a%2Cb/setup.py,line=2,title=setup-failed::") and "100%25%0A::stop" in line


@pytest.mark.slow
def test_a_real_matrix_builds_and_imports(env, tmp_path):
    """It fetches three torches, of 5 GB each, which later runs share."""
    pythons = '["3.11", "3.12"]'
    text = f'[[matrix]]\npython = {pythons}\ntorch = "2.11"\n[[matrix]]\npython = "3.12"\ntorch = ["2.4", "latest"]\n'
    folder = toolchains.FOLDER / "matrix"
    for kept in (folder / "environments", tmp_path / "cache"):
        kept.mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache/environments").symlink_to(folder / "environments")
    own = {"CUEXT_CACHE_DIR": tmp_path / "cache", "CUEXT_TOOLCHAIN_DIR": folder}
    (tmp_path / "cuext.toml").write_text(text)
    command = ("wheel", "hash-encoder", "--matrix", *ARCH, "--out", tmp_path / "dist", "--python", sys.executable)
    cells = env.cuext(*command, cwd=tmp_path, **own).ok().json["matrix"]["include"]
    assert cells[1]["compiled"] == 1  # the binding alone
    for cell in cells:
        (wheel,) = cell["wheels"]
        (python,) = folder.glob(f"environments/{cell['name']}-*/bin/python")
        install = [sys.executable, "-m", "uv", "pip", "install", "--python", python, "--no-index", "--no-deps"]
        env.succeeds([*install, "--target", tmp_path / cell["name"], wheel])
        script = "import torch, cuext_hash_encoder as e; print(e.HashEncoder()(torch.rand(5, 3)).shape[0])"
        ran = env.run([python, "-c", script], PYTHONPATH=tmp_path / cell["name"])
        assert "manylinux_2_28" in wheel and ran.stdout == "5\n", ran.stderr
