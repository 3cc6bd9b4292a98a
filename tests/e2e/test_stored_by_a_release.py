"""Files that cuext 0.1.0 wrote still open. tests/stored/0.1.0 has them as it left them, but for one folder's name."""

import re
import shutil
import sysconfig
from importlib import metadata

import projects
import pytest
from harness import ROOT, words

STORED = ROOT / "tests/stored/0.1.0"
IS_THEIR_ENVIRONMENT = sysconfig.get_config_var("SOABI") == "cpython-311-x86_64-linux-gnu" and metadata.version(
    "torch"
) in ("2.11.0", "2.11.0+cu130")
needs_their_environment = pytest.mark.skipif(not IS_THEIR_ENVIRONMENT, reason="for Python 3.11 and torch 2.11.0+cu130")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STORED / "project", tmp_path / "project")


def test_saved_facts(env):
    report = env.cuext("doctor", "--from", STORED / "facts.json").ok()
    assert (report.pairing["nvcc"]["version"], report.pairing["archs"]) == ("13.0.88", ["8.6"])
    assert report.pairing["proof"] == "toolchain" and report.json["machine"]["torch"]["version"] == "2.11.0+cu130"


def test_a_lock_still_pins_and_cuexts_own_flags_are_no_drift(env, project):
    lock = project / "cuext.lock"
    stored = lock.read_text()
    env.cuext("lock", project, "--arch", "8.6").ok()
    tools_of_this_machine = lock.read_text().partition("[modules.")[0]
    text = tools_of_this_machine + stored[stored.index("[modules.") :]
    lock.write_text(text.replace("-O3 -DNDEBUG -fwrapv", "-O2"))
    assert env.cuext("build", project, "--locked").ok().pairing["archs"] == ["8.6"]

    projects.write(project, {"src/more.cc": ""})
    said = words(env.cuext("build", project, "--locked", STORED_CHANNELS=4).fails("lock-drift"))
    assert "new: src/more.cc" in said and "-DCHANNELS=4 is new" in said
    lock.write_text(re.sub(r'(nvcc|torch) = "\d', r'\1 = "9', text))
    said = words(env.cuext("build", project, "--locked", "--arch", "9.0").fails("lock-drift"))
    assert all(part in said for part in ("nvcc: locked 9", "torch: locked 9", "archs: locked 8.6"))


@needs_their_environment
def test_a_wheel_and_its_index(env, project):
    report = env.cuext("build", project, "--prebuilt", STORED / "index", "--install", "--strict").ok()
    assert report.pairing is None and env.evaluate("stored._C", "m.channels") == "3"
    assert "not compared: flags other than macros" in words(report.finding("not-checked"))

    report = env.cuext("build", project, "--prebuilt", STORED / "index", "--install", STORED_CHANNELS=4).ok()
    assert "-DCHANNELS=4 is new" in words(report.finding("no-prebuilt-wheel"))
    assert env.evaluate("stored._C", "m.channels") == "4"


@needs_their_environment
def test_an_installed_binary(env, project, tmp_path):
    out = shutil.copytree(STORED / "installed", tmp_path / "out")
    report = env.cuext("verify", project, "--strict", PYTHONPATH=out).ok()
    assert report.json["verified"]["stored._C"]["compared"] == "fingerprint"
    assert "earlier cuext" in report.finding("not-checked")["summary"]

    projects.write(project, {"src/more.cc": ""})
    same_switch = {"PYTHONPATH": out, "STORED_CHANNELS": 3}
    assert "src/more.cc is new" in words(env.cuext("verify", project, **same_switch).fails("stale-binary"))
    fixed = env.cuext("verify", project, "--fix", **same_switch).ok()
    assert fixed.json["rebuilt"] == [str(project)] and "not-checked" not in fixed.ids("note")
