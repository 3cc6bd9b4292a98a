"""A cuext.toml in one extension's folder says nothing about the extensions beside it."""

import projects
import pytest
import tiny
from harness import BINARY, Environment


@pytest.fixture
def repository(env):
    for name, answer in (("a", 2211), ("b", 2212)):
        projects.plain(env.cwd / name, f"_{name}", name=name, answer=answer)
    return projects.write(env.cwd, {"cuext.toml": "arch = '8.0'", "a/cuext.toml": "arch = '8.6'"})


def gpu_code(report):
    return {name: check["gpu_code"] for name, check in report.json["verified"].items()}


@pytest.mark.slow
def test_each_is_built_checked_and_fixed_for_its_own_archs(env, repository):
    report = env.cuext("build", ".", "--install").ok()
    assert report.pairing["archs"] == ["8.6"]
    (other,) = report.json["other_pairings"]
    assert (other["targets"], other["pairing"]["archs"]) == ([str(repository / "b")], ["8.0"])
    assert gpu_code(env.cuext("verify", ".").ok()) == {"_a": ["sm_86"], "_b": ["sm_80"]}

    projects.write(repository, {"a/cuext.toml": "arch = '9.0'"})
    assert "_a" in env.cuext("verify", ".").fails("no-kernel-image")["summary"]
    fixed = env.cuext("verify", ".", "--fix").ok()
    assert fixed.json["rebuilt"] == [str(repository / "a")]
    assert gpu_code(fixed) == {"_a": ["sm_90"], "_b": ["sm_80"]}


def test_a_flag_holds_for_all(env, repository):
    report = env.cuext("build", ".", "--arch", "8.0").ok()
    assert report.pairing["archs"] == ["8.0"] and "other_pairings" not in report.json


def test_a_lock_holds_one_choice(env, repository):
    assert "different tools or archs" in env.cuext("lock").fails("config-invalid", 2)["summary"]
    assert not (repository / "cuext.lock").exists()
    projects.write(repository, {"a/cuext.toml": "jobs = 1"})
    env.cuext("lock").ok()
    assert all(f"[modules.{name}.sources]" in (repository / "cuext.lock").read_text() for name in ("_a", "_b"))


def test_nothing_is_delivered_if_a_sibling_with_other_settings_fails(env):
    tiny.project(env.cwd / "a", "_a", name="a", files={"cuext.toml": "jobs = 1"})
    tiny.project(env.cwd / "b", "_b", name="b", files={"binding.cpp": "#error broken"})
    env.cuext("build", "a", "b", "--out", "out").fails("compile-failed")
    assert not (env.cwd / "out").exists()


@pytest.mark.parametrize(("strict", "status"), [("a", 1), ("b", 0)])
def test_strict_holds_for_the_warnings_of_its_own_extension(env, strict, status):
    tiny.project(env.cwd / "a", "_a", name="a", extension='extra_compile_args=["-std=c++14"]')
    tiny.project(env.cwd / "b", "_b", name="b")
    projects.write(env.cwd / strict, {"cuext.toml": "strict = true"})
    report = env.cuext("build", "a", "b")
    assert (report.status, report.ids("warning")) == (status, ["cxx-standard-too-old"])


@pytest.mark.slow
def test_each_goes_into_its_own_environment(env, tmp_path, torch_packages, pip_package, cache):
    other = Environment(tmp_path / "other", [torch_packages, pip_package], cache)
    tiny.project(env.cwd / "a", "_a", 2213, name="a", files={"cuext.toml": f"python = '{other.python}'"})
    tiny.project(env.cwd / "b", "_b", 2214, name="b")
    env.succeeds([BINARY, "build", ".", "--install"])
    assert (other.evaluate("_a", "m.answer"), env.evaluate("_b", "m.answer")) == ("2213", "2214")
    assert not list(env.site.glob("_a*")) and not list(other.site.glob("_b*"))
    assert "different Python environments" in env.cuext("verify", ".").fails("config-invalid", 2)["summary"]
