"""Extensions that are submodules, in a clone made without --recursive."""

import shutil

import projects
import pytest
from harness import BINARY, committed, git, words


def clone_with(tmp_path, paths, files):
    """Each of `paths` is a submodule with an extension."""
    library = committed(projects.plain(tmp_path / "library", "fast_knn", sources=["src/binding.cpp"]))
    origin = committed(projects.write(tmp_path / "origin", {"train.py": "", **files}))
    for path in paths:
        git(origin, "submodule", "add", library, path)
    git(origin, "commit", "-m", "submodules")
    git(tmp_path, "clone", origin, "clone")
    return tmp_path / "clone"


OWN = {"own/setup.py": "import torch.utils.cpp_extension\n"}


@pytest.mark.parametrize("has_git", [True, False])
def test_each_command_names_the_submodule(env, tmp_path, has_git):
    clone = clone_with(tmp_path, ["submodules/fast-knn"], {"train.py": "import fast_knn\n"})
    if not has_git:
        shutil.rmtree(clone / ".git")
    for command in (["build"], ["verify"], ["lock"], ["wheel", "--out", tmp_path / "dist"]):
        for folder in (".", "submodules", "submodules/fast-knn/", "submodules/fast-knn/cuda"):
            assert "fast-knn" in env.cuext(*command, folder, cwd=clone).fails("submodule-missing")["summary"]
    env.report([BINARY, "debug", "--json", "--", "true"], cwd=clone).fails("submodule-missing")


def test_a_build_leaves_none_out_and_both_ways_on_work(bare_env, tmp_path):
    """A build that gets past its targets stops at the lack of torch."""
    clone = clone_with(tmp_path, ["kernels", "SIBR_viewers", "docs", "third_party/glm"], OWN)
    git(clone, "config", "--file", ".gitmodules", "submodule.kernels.update", "none")
    finding = bare_env.cuext("build", clone).fails("submodule-missing")
    assert words(finding).splitlines()[1:] == [
        f"it may hold an extension; to do without it, name the others: {clone}/own"
    ]
    bare_env.cuext("build", clone / "own").fails("torch-missing")
    bare_env.succeeds(["sh", "-c", finding["fix"]["commands"][-1]], GIT_ALLOW_PROTOCOL="file")
    report = bare_env.cuext("build", clone)
    assert report.fails("torch-missing") and "SIBR_viewers is empty" in report.stderr


@pytest.mark.parametrize("use", [{"train.py": "import viewer\n"}, {"environment.yml": "- pip:\n  - ./lib/viewer\n"}])
def test_one_that_the_project_uses_is_missed_whatever_its_name(bare_env, tmp_path, use):
    bare_env.cuext("build", clone_with(tmp_path, ["lib/viewer"], {**OWN, **use})).fails("submodule-missing")


def test_a_bundled_extension_does_not_stand_in_for_one(bare_env, tmp_path):
    bare_env.cuext("build", "rasterizer", cwd=clone_with(tmp_path, ["rasterizer"], {})).fails("submodule-missing")


def test_verify_only_warns_of_one_that_is_installed_from_elsewhere(env, tmp_path):
    clone = clone_with(tmp_path, ["submodules/fast-knn"], {"train.py": "import fast_knn\n"})
    projects.write(env.site, {"fast_knn/__init__.py": ""})
    assert env.cuext("verify", clone).ok().ids("warning") == ["submodule-missing"]
