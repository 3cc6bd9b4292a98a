"""The GPU code in real binaries, against archs and drivers. A driver is a saved fact or a stand-in here."""

import json
import re
import subprocess
from pathlib import Path

import projects
import pytest
import stand_ins
import toolchains
from harness import ROOT, SITE, words


@pytest.fixture
def project(tmp_path):
    return projects.plain(tmp_path / "project")


@pytest.fixture
def with_code(env, project, nvcc, gxx, tmp_path):
    """Installs a `_demo` with a source for each list of targets."""

    def build(*sources, options=()):
        for number, targets in enumerate(sources):
            (tmp_path / f"{number}.cu").write_text(f"__global__ void kernel{number}(int* out) {{ *out = 1; }}")
            codes = [f"-gencode=arch=compute_{each.partition('_')[2]},code={each}" for each in targets]
            command = [nvcc, "-ccbin", gxx, "-Xcompiler=-fPIC", *options, *codes, "-c", f"{number}.cu"]
            if env.run(command, cwd=tmp_path).returncode != 0:
                pytest.skip(f"this nvcc lacks one of {targets}")
        objects = [f"{number}.o" for number in range(len(sources))]
        flags = ["-shared", "-Xlinker=-z,undefs", "--no-device-link"]
        env.succeeds([nvcc, "-ccbin", gxx, *flags, *objects, "-o", env.site / "_demo.so"], cwd=tmp_path)

    return build


def with_driver(folder, cuda, capability):
    facts = json.loads((ROOT / "tests/facts/cluster-a100.json").read_text())
    facts["machine"]["driver"] = {"cuda": cuda, "gpus": [{"name": "GPU", "capability": capability}]}
    (folder / "facts.json").write_text(json.dumps(facts))
    return folder / "facts.json"


def runs_on(env, project, archs):
    return [
        arch for arch in archs if "no-kernel-image" not in env.cuext("verify", project, "--arch", arch).ids("error")
    ]


@pytest.mark.parametrize(
    ("code", "fits"),
    [
        ("sm_80", ["8.0", "8.6"]),
        ("compute_86", ["8.6", "9.0", "10.0", "10.3", "12.0"]),
        ("sm_90a", ["9.0"]),
        ("compute_100a", ["10.0"]),
        ("sm_100f", ["10.0", "10.3"]),
    ],
)
def test_which_gpus_each_kind_of_code_serves(env, project, with_code, code, fits):
    with_code([code])
    assert env.cuext("verify", project).json["verified"]["_demo"]["gpu_code"] == [code]
    assert runs_on(env, project, ["7.5", "8.0", "8.6", "9.0", "10.0", "10.3", "12.0"]) == fits


def test_kernels_for_one_arch_among_others_are_a_warning(env, project, with_code):
    with_code(["sm_80", "sm_90"], ["sm_90a"])
    assert (
        "1 of the 2 sources" in env.cuext("verify", project, "--arch", "8.0").ok().finding("no-kernel-image")["summary"]
    )


def test_ptx_needs_a_driver_as_new_as_its_toolkit(env, project, with_code, tmp_path):
    with_code(["sm_80", "compute_80"])
    release = ".".join(env.cuext("doctor").pairing["nvcc"]["version"].split(".")[:2])

    def verify(cuda, capability):
        return env.cuext("verify", project, "--from", with_driver(tmp_path, cuda, capability))

    verify(release, 90).ok()
    verify("11.0", 80).ok()
    assert f"PTX from CUDA {release}" in verify("11.0", 90).fails("ptx-too-new")["summary"]


def test_a_jetson_shares_no_cubin_with_other_gpus(env, project, with_code):
    with_code(["sm_86"])
    assert runs_on(env, project, ["8.7", "8.9"]) == ["8.9"]
    with_code(["sm_87"])
    assert runs_on(env, project, ["8.7", "8.9"]) == ["8.7"]


def test_only_a_driver_from_12_4_reads_cubins_that_are_compressed_for_size(env, project, with_code, tmp_path):
    with_code(["sm_80"], options=["-Xfatbin=-compress-all", "--compress-mode=size"])
    env.cuext("verify", project, "--from", with_driver(tmp_path, "12.4", 80)).ok()
    old = with_driver(tmp_path, "12.2", 80)
    assert "compressed" in env.cuext("verify", project, "--from", old).fails("driver-too-old")["summary"]
    with_code(["sm_80"], options=["-Xfatbin=-compress-all", "--compress-mode=speed"])
    env.cuext("verify", project, "--from", old).ok()


@pytest.mark.slow
def test_such_a_wheel_gives_way_to_a_build_that_the_driver_reads(env, tmp_path):
    flags = 'extra_compile_args={"nvcc": ["-Xfatbin", "-compress-all", "--compress-mode=size"]}'
    project = projects.plain(tmp_path / "p", extension=flags)
    if env.cuext("wheel", project, "--arch", "8.0", "--out", tmp_path / "dist").status != 0:
        pytest.skip("this nvcc has no --compress-mode")
    old = with_driver(tmp_path, "12.2", 80)
    report = env.cuext("build", project, "--prebuilt", tmp_path / "dist", "--from", old).ok()
    assert "compressed" in words(report.finding("no-prebuilt-wheel"))
    assert b"\x28\xb5\x2f\xfd" not in Path(report.module["path"]).read_bytes()  # zstd's magic number


def test_damaged_gpu_code(env, project, with_code):
    with_code(["sm_80"])
    file = env.site / "_demo.so"
    head = b"\x50\xed\x55\xba\x01\x00\x10\x00"
    file.write_bytes(file.read_bytes().replace(head, head[:6] + b"\xff\xff"))
    assert "GPU code is damaged" in env.cuext("verify", project).fails("binary-unreadable")["summary"]


@pytest.mark.parametrize("library", ["libcurand", "libcublas", pytest.param("libcublasLt", marks=pytest.mark.slow)])
def test_agrees_with_cuobjdump_on_nvidia_s_libraries(env, project, library):
    file = next(SITE.glob(f"nvidia/*/lib/{library}.so.*"), None)
    if file is None:
        pytest.skip("this torch came without NVIDIA's wheels")
    (cuobjdump,) = toolchains.from_wheels("cuobjdump", "--no-deps", "nvidia-cuda-cuobjdump").glob(
        "nvidia/*/bin/cuobjdump"
    )
    listing = subprocess.run([cuobjdump, "-lelf", "-lptx", file], capture_output=True, text=True, check=True).stdout
    expected = {
        ("sm_" if kind == "cubin" else "compute_") + arch
        for arch, kind in re.findall(r"sm_(\w+)\.(cubin|ptx)", listing)
    }
    (env.site / "_demo.so").symlink_to(file)
    found = env.cuext("verify", project).json["verified"]["_demo"]["gpu_code"]
    assert len(expected) > 3
    assert {name.rstrip("f") for name in found} == expected  # cuobjdump's list does not mark a family's code


@pytest.mark.slow
def test_fix_builds_for_the_gpu_although_the_environment_names_another(env, project, gxx, tmp_path):
    variables = {"LD_LIBRARY_PATH": stand_ins.driver(gxx, tmp_path, major=9), "TORCH_CUDA_ARCH_LIST": "8.0"}
    env.cuext("build", project, "--install", **variables).ok()
    assert env.cuext("verify", project, **variables).fails("no-kernel-image")["fix"]["commands"][0].endswith("native")
    assert env.cuext("verify", project, "--fix", **variables).ok().json["verified"]["_demo"]["gpu_code"] == ["sm_90"]
