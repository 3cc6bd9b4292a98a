"""The commands that repair torch, and that for plain pip. The machines are constructed, but for the last tests'."""

import json
import shlex

import projects
import pytest
import stand_ins
from harness import BINARY, ROOT

V100, A100, ORIN, RTX5090 = 70, 80, 87, 120
CU126 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]
CU130 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
BROKEN = "ImportError: libcudnn.so.9"


@pytest.fixture
def advice(shared_env, tmp_path):
    def advise(name, version, cuda, gpu, driver, host=(), **torch):
        facts = json.loads((ROOT / "tests/facts/ubuntu22.04-nvcc11.5.json").read_text())
        machine = facts["machine"]
        machine["host"].update(host)
        machine["python"]["version"] = "3.11.9"
        machine["driver"] = {"cuda": driver, "gpus": [{"name": "GPU", "capability": gpu}] if gpu else []}
        machine["torch"] = version and {"version": version, "cuda": cuda, **torch}
        machine.update(toolkits=[], plain=None)
        (tmp_path / "facts.json").write_text(json.dumps(facts))
        fix = shared_env.cuext("doctor", "--from", tmp_path / "facts.json").finding(name)["fix"]
        words = " ".join(shlex.split(" ".join(fix["commands"])))
        return fix["text"], words.replace("--index-url https://download.pytorch.org/whl/", "")

    return advise


@pytest.mark.parametrize(
    ("version", "cuda", "gpu", "driver", "ending"),
    [
        ("2.11.0+cu126", "12.6", V100, "13.0", "--force-reinstall torch==2.11.0 cu126"),
        ("2.11.0+cu126", "12.6", None, "", "--force-reinstall torch==2.11.0 cu126"),
        ("2.12.0.dev20260101+cu128", "12.8", A100, "13.0", "torch==2.12.0.dev20260101 nightly/cu128"),
        ("2.11.0+cu130", "13.0", V100, "13.0", "--force-reinstall torch==2.11.0 cu126"),
        ("2.11.0+cu130", "13.0", A100, "12.8", "--force-reinstall torch==2.11.0 cu128"),
        ("2.11.0+cu130", "13.0", A100, "11.4", "torch==2.7.* cu118"),
    ],
)
def test_a_broken_torch_comes_back_in_a_build_that_runs(advice, version, cuda, gpu, driver, ending):
    assert advice("torch-broken", version, cuda, gpu, driver, problem=BROKEN)[1].endswith(ending)


def test_a_torch_that_is_missing_or_cannot_run_gives_way_to_one_that_can(advice):
    assert advice("torch-missing", None, "", V100, "12.2")[1].endswith(" cu126")
    assert advice("torch-cpu-only", "2.5.1+cpu", "", V100, "12.2")[1].endswith("torch==2.5.1 cu121")
    assert advice("no-kernel-image", "2.11.0+cu130", "13.0", V100, "13.0", archs=CU130)[1].endswith("==2.11.0 cu126")
    assert advice("no-kernel-image", "2.5.1+cu124", "12.4", RTX5090, "12.9", archs=CU126)[1].endswith("torch cu128")


def test_conda_gets_its_own_package_again(advice):
    record = {"from_conda": True, "conda_package": "pytorch=2.5.1=py3.11_cuda12.4_0", "conda_channel": "pytorch"}
    command = advice("torch-broken", "2.5.1", "12.4", V100, "12.4", problem=BROKEN, **record)[1]
    assert command.endswith("-c pytorch --force-reinstall pytorch=2.5.1=py3.11_cuda12.4_0")


@pytest.mark.parametrize("container", [True, False])
@pytest.mark.parametrize(
    ("version", "more"),
    [("2.6.0a0+ecf3bae40a.nv25.01", {}), ("2.6.0a0+git1234abc", {}), ("2.6.0", {"is_local_build": True})],
)
def test_a_torch_that_no_index_has_is_not_replaced(advice, version, more, container):
    host = {"container": container}
    for name, gpu, state in [("torch-broken", A100, {"problem": BROKEN}), ("no-kernel-image", RTX5090, {})]:
        text, command = advice(name, version, "12.8", gpu, "12.8", host, archs=CU126, **state, **more)
        assert not command and ("image" in text) == container


def test_a_driver_is_installed_only_where_it_belongs(advice):
    def too_old(host):
        return advice("driver-too-old", "2.11.0+cu130", "13.0", A100, "12.4", host)

    assert "ubuntu-drivers" in too_old({})[1]
    for host, place in [({"container": True}, "host"), ({"wsl": True}, "Windows")]:
        text, command = too_old(host)
        assert place in text and command.endswith("torch==2.11.0 cu126") and "ubuntu-drivers" not in command


def test_a_jetson_is_sent_to_its_own_build(advice, shared_env):
    text, command = advice("no-kernel-image", "2.11.0+cu126", "12.6", ORIN, "12.6", archs=CU126)
    assert "JetPack" in text and not command
    log = "Orin with CUDA capability sm_87 is not compatible with the current PyTorch installation."
    assert "JetPack" in shared_env.explain(log).findings[0]["fix"]["text"]


def test_every_command_keeps_the_variant_of_a_torch_that_does_not_import(bare_env):
    version = "__version__ = '2.9.1+cu126'\ncuda = '12.6'\n"
    projects.write(bare_env.site, {"torch/__init__.py": "raise ImportError('no')", "torch/version.py": version})
    log = "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4"
    for report in (bare_env.cuext("doctor"), bare_env.cuext("verify"), bare_env.explain(log, "--here")):
        (command,) = report.finding("torch-broken")["fix"]["commands"]
        assert "torch==2.9.1" in command and "/whl/cu126" in command
    projects.write(bare_env.site, {"torch/version.py": version.replace("+cu126", "")})
    assert not bare_env.cuext("doctor", NVIDIA_PYTORCH_VERSION="25.01").finding("torch-broken")["fix"]["commands"]


def test_a_container_is_known_by_its_marks(env, gxx, tmp_path):
    variables = {"LD_LIBRARY_PATH": stand_ins.driver(gxx, tmp_path, cuda=11040), "APPTAINER_CONTAINER": "/a.sif"}
    assert "host" in env.cuext("doctor", **variables).finding("driver-too-old")["fix"]["text"]


def test_the_command_for_plain_pip_works(env, tmp_path):
    projects.plain(tmp_path / "repository" / "an extension")
    variables = {"TORCH_CUDA_ARCH_LIST": "8.0", "PIP_NO_INDEX": "1"}
    plain = env.cuext("doctor", tmp_path / "repository", **variables).json["plain"]
    if not plain["works"]:
        pytest.skip("plain pip can't build on this machine")
    assert plain["command"] in env.run([BINARY, "doctor", tmp_path / "repository"], **variables).stdout
    env.succeeds(["sh", "-c", plain["command"]], **variables)
    assert env.evaluate("_demo", "m.answer") == "42"
