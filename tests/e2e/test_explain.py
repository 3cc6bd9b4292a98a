"""cuext explain: its forms, and failures of real tools that its advice then cures."""

import gzip

import projects
import pytest
from harness import BINARY, words

NO_NINJA = "RuntimeError: Ninja is required to load C++ extensions\n"


def test_a_cause_fails_the_command_only_when_strict(env):
    report = env.explain(NO_NINJA)
    assert (report.status, report.ids("error")) == (0, ["ninja-missing"])
    env.explain(NO_NINJA, "--strict").fails("ninja-missing")
    assert env.explain("KeyError: 'fl_x'", "--strict").ok().finding("no-known-cause")["evidence"] == [
        "KeyError: 'fl_x'"
    ]


def test_standard_input_and_cuext_s_own_report(env):
    process = env.run(["sh", "-c", 'echo "$1" | cuext explain | cuext explain -', "sh", NO_NINJA])
    assert process.returncode == 0 and process.stdout.startswith("error[ninja-missing]")


def test_a_folder_named_after_nvcc_is_not_taken_for_it(env):
    log = (
        "g++ -I/opt/nvcc-11.2/include a.cpp\n/opt/nvcc-11.2/bin/nvcc a.cu\nnvcc fatal   : Unsupported gpu architecture"
    )
    assert "/opt/nvcc-11.2/bin/nvcc" in words(env.explain(log + " 'compute_90'").findings[0])


def test_what_is_no_log(env):
    (env.cwd / "log.gz").write_bytes(gzip.compress(NO_NINJA.encode()))
    assert "gzip -dc" in env.cuext("explain", "log.gz").fails("io-error", 2)["fix"]["text"]
    env.cuext("explain", ".").fails("io-error", 2)
    assert "ninja-missing" in env.cuext("explain", "ninja-mising").fails("io-error", 2)["fix"]["text"]


def test_a_finding_s_page(env):
    assert "Ninja is required to load" in env.run([BINARY, "explain", "ninja-missing"]).stdout


def test_this_machine_counts_only_with_here(env):
    plain, here = (env.explain(NO_NINJA, *options).findings[0] for options in ([], ["--here"]))
    assert plain["fix"]["commands"] == ["pip install ninja"] and "torch" not in words(plain)
    assert str(env.python) in here["fix"]["commands"][0] and "torch 2." in words(here)


@pytest.mark.parametrize(("source", "header"), [("uint32_t n;", "cstdint"), ("float f = FLT_MAX;", "cfloat")])
def test_the_advised_header_cures_a_real_compile(env, gxx, source, header):
    command = [gxx, "-fdiagnostics-color=always", "-c", "a.cpp"]
    projects.write(env.cwd, {"a.cpp": source})
    finding = env.cause_of(env.run(command))
    assert finding["id"] == "missing-std-include" and f"#include <{header}>" in finding["fix"]["text"]
    projects.write(env.cwd, {"a.cpp": f"#include <{header}>\n{source}"})
    env.succeeds(command)


@pytest.mark.parametrize(
    ("source", "flag", "cause"),
    [
        ("", "-arch=sm_35", "arch-unsupported-by-nvcc"),
        ("", "-std=c++29", "cuda-toolkit-too-old"),
        ("#include <Python.h>", "-O0", "python-headers-missing"),
        ("#include <THC/THC.h>", "-O0", "removed-torch-api"),
        ("__global__ void k(int* p) { *p = __reduce_add_sync(1, *p); }", "-arch=sm_75", "arch-too-old-for-code"),
    ],
)
def test_real_failures_of_nvcc(env, nvcc, gxx, source, flag, cause):
    projects.write(env.cwd, {"k.cu": source})
    assert env.cause_of(env.run([nvcc, "-ccbin", gxx, flag, "-c", "k.cu"]))["id"] == cause


def test_the_advised_variable_cures_torch_s_builder(env):
    script = "from torch.utils.cpp_extension import _get_cuda_arch_flags as flags; print(flags())"
    finding = env.cause_of(env.run([env.python, "-c", script], CUDA_VISIBLE_DEVICES=""))
    assert finding["id"] == "arch-list-empty"
    cured = env.run(["sh", "-c", finding["fix"]["commands"][0] + '; "$@"', "sh", env.python, "-c", script])
    assert "code=compute_75" in cured.stdout, cured.stderr
