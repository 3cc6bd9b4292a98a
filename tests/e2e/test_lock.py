"""`cuext lock` and --locked."""

import shutil

import projects
import pytest
import toolchains
from harness import ROOT, words
from wheels import only_wheel


def test_a_lock_travels_and_names_each_drift(env, tmp_path):
    project = projects.plain(tmp_path / "project")
    lock = project / "cuext.lock"
    assert env.cuext("lock", project, "--arch", "8.6").ok().json["lock"] == str(lock)
    text = lock.read_text()
    assert "src/answer.h" in text and '"/' not in text and " /" not in text and str(tmp_path) not in text

    copy = shutil.copytree(project, tmp_path / "elsewhere/project")
    (copy / "cuext.lock").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert env.cuext("build", copy, "--locked").ok().pairing["archs"] == ["8.6"]

    def drift(*options):
        report = env.cuext("build", project, "--locked", *options)
        assert not report.modules
        return words(report.fails("lock-drift"))

    assert "archs: locked 8.6, now 9.0" in drift("--arch", "9.0")
    assert "headers: locked narrow, now full" in drift("--full-headers")
    projects.set_answer(project, 43)
    lock.write_text(text.replace('nvcc = "1', 'nvcc = "9').replace('torch = "2', 'torch = "1'))
    said = drift()
    assert "changed: src/answer.h" in said and "nvcc: locked 9" in said and "torch: locked 1" in said


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("schema = 1", "schema = 2"), "schema"),
        (("[toolchain]", "[toolchain"), "line"),
        (("nvcc =", "nvc ="), "toolchain.nvcc"),
        (('["9.0"]', "9"), "array"),
        (("nvidia_nvvm-13.0.88", "--index-url=x-1"), "no package"),
        (("nvidia_nvvm-13.0.88", "nvidia_of_a_stranger-1.0"), "no wheel of NVIDIA's"),
    ],
)
def test_a_damaged_lock_is_refused(env, change, said):
    (env.cwd / "cuext.lock").write_text((ROOT / "tests/facts/schema-1.lock").read_text().replace(*change))
    assert said in env.cuext("toolchain", "install", "--locked").fails("lock-invalid", 2)["summary"]


def test_a_lock_of_schema_1_opens_and_a_missing_one_is_an_error(env, tmp_path):
    project = projects.plain(tmp_path / "project")
    env.cuext("build", project, "--locked").fails("lock-invalid", 2)
    shutil.copyfile(ROOT / "tests/facts/schema-1.lock", project / "cuext.lock")
    assert "new module: _demo" in words(env.cuext("build", project, "--locked").fails("lock-drift"))


@pytest.mark.slow
def test_another_machine_fetches_the_locked_packages_and_gets_the_same_wheel(env, tmp_path):
    if toolchains.CONDA is None:
        pytest.skip("there is no micromamba, mamba or conda")
    project = projects.plain(tmp_path / "project")
    fetched, made = [], []
    for name in ("first", "second one"):
        own = {"cwd": project, "CUEXT_CACHE_DIR": tmp_path / name}
        fetched.append(env.cuext("toolchain", "install", *["--locked"] * len(made), **own).ok().json["toolchains"])
        if not made:
            env.cuext("lock", "--nvcc", fetched[0][0]["path"], **own).ok()
        made.append(only_wheel(env.cuext("wheel", ".", "--locked", "--out", tmp_path / name / "dist", **own)))
    assert [each["packages"] for each in fetched[0]] == [each["packages"] for each in fetched[1]]
    assert "manylinux_2_28" in made[0].name and made[0].read_bytes() == made[1].read_bytes()
