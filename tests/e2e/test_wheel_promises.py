"""What a wheel requires, which one it may replace, and the one that pip freeze names."""

import importlib.util
import shutil
import sys
import zipfile

import projects
import pytest
import tiny
import wheels
from harness import ROOT, Environment, words


@pytest.fixture(scope="module")
def compare():
    with pytest.MonkeyPatch.context() as patch:
        for folder in ("probes/storage", "probes/project"):
            patch.syspath_prepend(ROOT / folder)
        patch.setattr(sys, "dont_write_bytecode", True)
        spec = importlib.util.spec_from_file_location("compared", ROOT / "cli/package/cuext_torch_requirement.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return lambda *lines: module.compare({"requirements": lines, "torch": "2.11.0+cu130", "variant": "cu130"})


@pytest.mark.parametrize(
    ("fate", "lines"),
    [
        ("redundant", ["torch", "Torch (>=1.0)", "torch>=2,<3", "torch~=2.4", "torch==2.*", "torch!=2.4.0"]),
        ("contradicting", ["torch<2.5", "torch<=2.10", "torch>2.12", "torch~=2.4.0", "torch!=2.11.*", "torch===2.4"]),
        ("contradicting", ["torch==2.11.0+cu126", "torch[opt-einsum]<2.11", "torch<2; sys_platform == 'linux'"]),
        ("contradicting", ["torch @ https://example.invalid/torch-2.4.0%2Bcu121-cp311-cp311-linux_x86_64.whl"]),
        (None, ["torch>=2.11.1", "torch!=2.11.2", "torch==2.11.0+cu130", "torch[opt-einsum]>=2"]),
        (None, ["torch<2; extra == 'old'", "torch<2; sys_platform == 'darwin'", "torch @ file:///torch"]),
    ],
)
def test_each_form_of_a_requirement(compare, fate, lines):
    for line in lines:
        assert compare(line) == {key: [line] * (key == fate) for key in ("redundant", "contradicting")}


def test_requirements_count_together(compare):
    assert len(compare("torch>2.11.1", "torch<2.11.1")["contradicting"]) == 2


def test_no_wheel_is_made_for_a_torch_that_the_project_rules_out(env, tmp_path):
    project = tiny.project(tmp_path / "project", setup="install_requires=['torch<1.5']")
    assert "torch<1.5" in words(env.cuext("wheel", project, "--out", tmp_path).fails("torch-requirement-conflict"))
    assert not list(tmp_path.glob("*.whl"))


def test_a_wheel_is_not_replaced_by_one_that_lacks_an_arch(env, packaged, tmp_path):
    project, report = packaged
    wheel = shutil.copy(wheels.only_wheel(report), tmp_path)
    refusal = env.cuext("wheel", project, "--arch", "7.5", "--out", tmp_path).fails("output-conflict")
    assert "7.5+PTX" in words(refusal)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [wheels.only_wheel(report).read_bytes()]
    assert str(wheel) in words(refusal)


@pytest.mark.slow
def test_one_that_adds_an_arch_says_so_and_a_narrower_requirement_stays(env, tmp_path):
    project = projects.plain(tmp_path / "project", setup="install_requires=['torch[opt-einsum]>=1', 'torch>=1']")
    env.cuext("wheel", project, "--arch", "8.0", "--out", tmp_path).ok()
    report = env.cuext("wheel", project, "--arch", "8.0;9.0", "--out", tmp_path)
    assert "wheel-replaced" in report.ids("warning")
    with zipfile.ZipFile(wheels.only_wheel(report)) as wheel:
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("METADATA"))).decode()
    assert "Dist: torch[opt-einsum]" in metadata and "Dist: torch==" in metadata and "Dist: torch>" not in metadata


@pytest.mark.parametrize("installer", ["pip", pytest.param("uv", marks=pytest.mark.slow)])
def test_what_pip_freeze_prints_installs(tmp_path, torch_packages, pip_package, cache, installer):
    env = Environment(tmp_path / "an env", [torch_packages, *[pip_package] * (installer == "pip")], cache)
    project = tiny.project(tmp_path / "project", "_frozen")
    env.cuext("build", project, "--install").ok()
    shutil.rmtree(tmp_path / "an env/share/cuext")  # as after an install by the first release
    env.cuext("build", project, "--install").ok()
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    frozen = env.succeeds([*pip, "freeze", "--path", env.site]).stdout
    assert frozen.startswith(f"demo @ {(tmp_path / 'an env').as_uri()}/")
    (tmp_path / "frozen.txt").write_text(frozen)
    env.succeeds([*pip, "install", "--no-index", "--target", tmp_path / "target", "-r", tmp_path / "frozen.txt"])
    assert list(tmp_path.glob("target/_frozen*.so"))
