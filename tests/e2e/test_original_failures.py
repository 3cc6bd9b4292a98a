"""The five failures that cuext exists for, as docs/guides shows them. tests/gpu has the GPU's part."""

import sys

import bindings
import projects
import pytest
import splatter
import stand_ins
import toolchains
import torch
from harness import SITE, Environment, link_torch, words, write_program

ARCH = {"TORCH_CUDA_ARCH_LIST": "8.0"}


def on_a_system_with_gcc_10_3(env, nvcc, folder):
    """The variables of a user whose own gcc is the defective one, and who has set CXX to a sound one."""
    (folder / "bin").mkdir()
    defective = toolchains.gxx("10.3-defective")
    for name in ("gcc", "g++"):
        write_program(folder / "bin" / name, f'exec "{defective.with_name(defective.name[:-3] + name)}" "$@"')
    path = f"{folder / 'bin'}:{env.variables['PATH']}"
    return {"PATH": path, "CUDA_HOME": nvcc.parents[1], "CXX": toolchains.gxx("10.3-patched"), **ARCH}


def check_doctor_warns_and_build_goes_round(env, project, variables):
    doctor = env.cuext("doctor", project, **variables).ok()
    assert doctor.json["plain"]["obstacles"][0] == "gcc-chrono-ice"
    assert "nvcc never reads CXX" in words(doctor.finding("gcc-chrono-ice"))
    built = env.cuext("build", project, "--install", **variables).ok()
    assert built.pairing["nvcc"]["version"].startswith("11.2")
    assert built.pairing["host_compiler"]["path"] == str(variables["CXX"])
    assert env.evaluate("_demo", "m.answer") == "42"


def with_chrono(folder):
    return projects.write(projects.plain(folder), {"src/answer.h": "#include <chrono>\n#define ANSWER 42\n"})


@pytest.mark.slow
def test_gcc_10_3_under_a_stand_in_for_nvcc_11(env, nvcc, tmp_path):
    """The gcc is real. The machine's own nvcc and torch only say that they are for CUDA 11."""
    version = (SITE / "torch/version.py").read_text().replace(torch.version.cuda, "11.2")
    (link_torch(env.site, without=["version.py"]) / "version.py").write_text(version)
    stand_in = stand_ins.nvcc_11_2(nvcc, tmp_path / "cuda")
    variables = on_a_system_with_gcc_10_3(env, stand_in, tmp_path)
    check_doctor_warns_and_build_goes_round(env, with_chrono(tmp_path / "project"), variables)


@pytest.mark.slow
@pytest.mark.slow
def test_gcc_10_3_under_the_real_nvcc_11(tmp_path, cache, pip_package):
    if sys.version_info[:2] > (3, 11):
        pytest.skip("no torch for CUDA 11 has wheels for this Python")
    tools = toolchains.from_wheels("tools-for-old-torch", "numpy<2", "setuptools<70", "wheel")
    env = Environment(tmp_path / "env", [tools, toolchains.whole_torch("2.0.1"), pip_package], cache)
    variables = on_a_system_with_gcc_10_3(env, toolchains.nvcc("11.2"), tmp_path)
    project = with_chrono(tmp_path / "project")
    plain = env.run([env.python, "setup.py", "build_ext", "--build-temp", tmp_path / "temp"], cwd=project, **variables)
    assert env.cause_of(plain)["id"] == "gcc-chrono-ice"
    check_doctor_warns_and_build_goes_round(env, project, variables)


def test_a_foreign_encoder_is_named_and_replaced(env, tmp_path):
    theirs = bindings.encoder(tmp_path / "theirs", ("int", "int", "int", "float", "bool"))
    ours, call = bindings.encoder(tmp_path / "ours"), [env.python, "-c", "import torch, grid; grid.encode(1, 2, 3, 1)"]
    loaded = env.cuext("build", theirs, "--install").module["path"]
    assert "incompatible function arguments" in env.run(call, cwd=ours).stderr
    finding = words(env.cuext("verify", ours).fails("stale-binary"))
    assert "extra: argument 3, int" in finding and f"Python loads {loaded}" in finding and str(theirs) in finding
    env.cuext("verify", ours, "--fix").ok()
    env.succeeds(call, cwd=ours)


def test_verify_says_which_source_an_update_changed(env, tmp_path):
    project = splatter.project(tmp_path)
    env.cuext("build", project, "--install").ok()
    finding = env.cuext("verify", splatter.update(project)).fails("stale-binary")
    assert [line for line in finding["evidence"] if line.startswith("changed")] == ["changed: src/kernels.cu"]


def test_a_flood_of_assertions_is_folded_into_its_cause(env):
    """The log is written as a GPU prints it. tests/gpu makes the real one."""
    line = "src/kernels.cu:8: void render(const float *, int, float *): block: [{},0,0], thread: [{},0,0] Assertion "
    flood = [line.format(*divmod(pixel, 32)) + "`count < kMaxHits` failed.\n" for pixel in range(1024)]
    (finding,) = env.explain("".join(flood) + "RuntimeError: CUDA error: device-side assert triggered\n").findings
    assert finding["id"] == "device-assert" and finding["summary"].endswith(" kernels.cu:8: count < kMaxHits")
    assert words(finding).count("Assertion") == 1 and "1024 times" in words(finding)


def test_our_rasterizer_blends_a_thousand_shapes_on_a_pixel():
    from cuext_rasterizer import Camera, rasterize

    camera = Camera.from_intrinsics(torch.eye(4), 1, 1, 1.0)
    means, ones = torch.tensor([0.0, 0, 1]).repeat(1000, 1), torch.ones(1000, 4)
    result = rasterize(camera, means, ones[:, 0] / 200, scales=ones[:, :3], rotations=ones, features=ones)
    assert result.alpha.item() == pytest.approx(1 - 0.995**1000, abs=1e-5)


TAICHI_PROGRAM = """\
import taichi as ti
import torch

@ti.kernel
def composite(weights: ti.types.ndarray(), colors: ti.types.ndarray()):
    for ray in range(2):
        for sample in range(3):
            colors[ray] += weights[ray, sample] * 2

ti.init(arch=ti.cpu, offline_cache=False)
weights, colors = torch.ones(2, 3, requires_grad=True), torch.zeros(2, requires_grad=True)
composite(weights, colors)
weights.grad, colors.grad = torch.zeros(2, 3), torch.ones(2)
composite.grad(weights, colors)
print("gradient", weights.grad[0, 0].item())
"""


def test_doctor_and_explain_both_move_taichi_1_6_to_1_7(env, tmp_path):
    if sys.version_info[:2] > (3, 11):
        pytest.skip("Taichi 1.6 has no wheel for this Python")

    def with_taichi(version):
        folder = toolchains.from_wheels(f"taichi-{version}", "--no-compile", f"taichi=={version}")
        return {"PYTHONPATH": folder, "TI_SKIP_VERSION_CHECK": "ON"}

    project, old = projects.write(tmp_path, {"train.py": TAICHI_PROGRAM}), with_taichi("1.6.0")
    train = [env.python, project / "train.py"]
    for finding in (env.cuext("doctor", project, **old).findings[0], env.cause_of(env.run(train, **old))):
        assert finding["id"] == "taichi-autodiff-bug" and "1.7" in finding["fix"]["text"]
    assert "gradient 2.0" in env.run(train, **with_taichi("1.7.4")).stdout
