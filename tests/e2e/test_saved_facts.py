"""--save and --from. The machines in tests/facts are constructed."""

import getpass
import json
import socket

import projects
import pytest
import stand_ins
from harness import BINARY, ROOT, words, write_program

FACTS = ROOT / "tests" / "facts"


def altered(tmp_path, name, change):
    facts = json.loads((FACTS / f"{name}.json").read_text())
    change(facts["machine"])
    (tmp_path / "facts.json").write_text(json.dumps(facts))
    return tmp_path / "facts.json"


def test_nvcc_11_with_gcc_10_3_where_setting_cxx_changed_nothing(bare_env):
    report = bare_env.cuext("doctor", "--from", FACTS / "nvcc11-gcc10.3.json").ok()
    assert report.ids("warning") == ["gcc-chrono-ice"]
    said = words(report.finding("gcc-chrono-ice"))
    assert "/usr/bin/gcc-10" in said and "nvcc never reads CXX" in said and '"11.4" is the driver\'s limit' in said
    assert report.json["plain"]["works"] is False
    assert (report.pairing["host_compiler"]["path"], report.pairing["archs"]) == ("/usr/bin/g++-9", ["8.6"])
    assert "constructed" in bare_env.run([BINARY, "doctor", "--from", FACTS / "nvcc11-gcc10.3.json"]).stdout


def test_the_same_machine_before_gcc_9_was_installed(bare_env, tmp_path):
    facts = altered(tmp_path, "nvcc11-gcc10.3", lambda machine: machine["compilers"].pop(0))
    finding = bare_env.cuext("doctor", "--from", facts).fails("gcc-chrono-ice")
    assert finding["fix"]["commands"] == ["sudo apt-get install g++-9"]


@pytest.mark.parametrize(
    ("name", "cause", "command"),
    [
        ("ubuntu22.04-nvcc11.5", "gcc-std-function-pack", "sudo apt-get install g++-10"),
        ("glibc2.42-cuda12.9", "glibc-too-new", "cuext toolchain install --only gcc"),
        ("wsl2-rtx5090", "no-kernel-image", "pip install --upgrade torch"),
        ("cluster-a100", "host-compiler-too-old", "cuext toolchain install --only gcc"),
    ],
)
def test_machines_that_cannot_build_or_run(bare_env, name, cause, command):
    (given,) = bare_env.cuext("doctor", "--from", FACTS / f"{name}.json").fails(cause)["fix"]["commands"]
    assert command in given


def test_cuda_11_is_fetched(bare_env, tmp_path):
    facts = altered(tmp_path, "ubuntu22.04-nvcc11.5", lambda machine: machine.update(toolkits=[], plain=None))
    finding = bare_env.cuext("doctor", "--from", facts).fails("cuda-toolkit-missing")
    (command,) = finding["fix"]["commands"]
    assert command.startswith("cuext toolchain install ")


def test_a_pair_that_the_facts_hold_no_trial_of_is_not_called_proved(bare_env, tmp_path):
    facts = altered(tmp_path, "cluster-a100", lambda machine: machine["compilers"][0].update(version="12.2.1"))
    report = bare_env.cuext("doctor", "--from", facts).ok()
    assert report.pairing["proof"] == "none" and "not-checked" in report.ids("note")


def test_saved_facts_give_the_same_verdicts_with_no_tool_at_hand(env, gxx, tmp_path):
    broken = stand_ins.crashing_on_chrono(gxx, tmp_path / "g++")
    here = env.cuext("doctor", "--save", "facts.json", CC=broken, TORCH_CUDA_ARCH_LIST="8.0 3.0").ok()
    there = env.cuext("doctor", "--from", "facts.json", PATH="/nowhere", CUDA_HOME="/nowhere", VIRTUAL_ENV=None)

    def verdicts(report):
        findings = [(each["id"], each["severity"]) for each in report.findings]
        losers = [each["id"] for each in report.json["passed_over"]]
        pairing = report.pairing
        return findings, losers, report.json["plain"]["obstacles"], pairing["archs"], pairing["proof"], report.status

    assert verdicts(there) == verdicts(here)
    assert "gcc-chrono-ice" in there.json["plain"]["obstacles"]


def test_saved_facts_name_no_user_and_no_host(env, gxx, tmp_path):
    home = tmp_path / "people" / "mgarcia"
    compiler = write_program(home / "bin" / "g++", f'exec {gxx} "$@"')
    variables = {"HOME": home, "USER": "mgarcia", "CXX": compiler, "API_TOKEN": "hunter2"}
    variables["CUDA_PATH"] = f"/scratch/mgarcia/{socket.gethostname()}/cuda"
    env.cuext("doctor", "--save", tmp_path / "facts.json", **variables).ok()
    text = (tmp_path / "facts.json").read_text()
    assert "/home/USER/bin/g++" in text and "/scratch/USER/HOST/cuda" in text
    assert "mgarcia" not in text and "hunter2" not in text and f"/home/{getpass.getuser()}/" not in text


def test_a_login_node_builds_for_the_compute_nodes(env, tmp_path):
    project = projects.plain(tmp_path / "project")
    report = env.cuext("build", project, "--from", FACTS / "cluster-a100.json", TORCH_CUDA_ARCH_LIST="9.0").ok()
    assert report.pairing["archs"] == ["8.0"]
    assert report.ids("warning") == ["driver-too-old"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"kind": "cuext-facts", "schema": 1, "mach',
        '{"kind": "cuext-facts", "schema": 2}',
        '{"schema": 1}',
        '{"kind": "cuext-facts", "schema": 1, "machine": {"toolkits": [7]}}',
    ],
)
def test_facts_that_cannot_be_read(bare_env, tmp_path, text):
    (tmp_path / "facts.json").write_text(text)
    bare_env.cuext("doctor", "--from", tmp_path / "facts.json").fails("facts-invalid", 2)


def test_what_does_not_go_with_saved_facts(bare_env, tmp_path):
    bare_env.cuext("build", "hash-encoder", "--from", tmp_path / "none.json").fails("facts-invalid", 2)
    bare_env.cuext("doctor", "--from", FACTS / "cluster-a100.json", "--deep").fails("usage", 2)
    bare_env.cuext("doctor", "--save", tmp_path).fails("io-error", 2)
    bare_env.cuext("doctor", "--save", tmp_path / "no" / "facts.json").fails("io-error", 2)
