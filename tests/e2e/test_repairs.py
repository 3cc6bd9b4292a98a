"""Projects that have only aged."""

import subprocess

import projects
import pytest
from harness import BINARY, snapshot, words

AGED = ["arch-unsupported-by-nvcc", "cxx-standard-too-old", "removed-torch-api"]
REFUSED = "exec('try: m.shift(torch.ones(1))\\nexcept RuntimeError as error: print(error)') or m.line"


def apply_patch(env, target, folder):
    process = subprocess.run([BINARY, "build", target, "--print-patch"], env=env.variables, capture_output=True)
    assert process.returncode == 0, process.stderr
    subprocess.run(["git", "apply"], input=process.stdout, cwd=folder, check=True)


def test_an_aged_project_builds_untouched_and_its_lines_keep_their_numbers(env, tmp_path):
    before = snapshot(projects.aged(tmp_path))
    report = env.cuext("build", tmp_path / "ext", "--install").ok()
    assert sorted(report.ids("warning")) == AGED
    assert "../common/checks.h:2: AT_CHECK becomes TORCH_CHECK" in report.finding("removed-torch-api")["evidence"]
    assert snapshot(tmp_path) == before
    line = projects.AGED_KERNEL.splitlines().index('  m.attr("line") = __LINE__;') + 1
    assert env.evaluate("_aged", REFUSED).splitlines() == ["x is on the CPU", str(line)]
    env.cuext("verify", tmp_path / "ext").ok()
    (tmp_path / "common/checks.h").write_text('#define CHECK_CUDA(x) AT_CHECK(x.is_cuda(), "changed")\n')
    env.cuext("verify", tmp_path / "ext").fails("stale-binary")


def test_the_patch_leaves_nothing_to_repair(env, tmp_path):
    before = snapshot(projects.aged(tmp_path))
    report = env.cuext("build", tmp_path, "--print-patch").ok()
    assert (report.modules, snapshot(tmp_path)) == ([], before)
    assert "+++ b/common/checks.h" in report.json["patch"]
    apply_patch(env, tmp_path, tmp_path)
    assert (tmp_path / "common/checks.h").read_bytes().count(b"\r\n") == 1
    again = env.cuext("build", tmp_path, "--print-patch", "--strict").ok()
    assert again.json["patch"] == ""


@pytest.mark.slow
def test_the_patched_project_builds_with_pip_and_no_repair(env, tmp_path):
    apply_patch(env, projects.aged(tmp_path), tmp_path)
    pip = [env.python, "-m", "pip", "install", "--no-build-isolation", tmp_path / "ext"]
    env.succeeds([BINARY, "run", "--no-repair", "--full-headers", "--", *pip])
    assert env.evaluate("_aged", REFUSED).startswith("x is on the CPU")


def test_without_repairs_each_fault_fails_under_its_own_id(env, tmp_path):
    flags = "extra_compile_args={'cxx': [], 'nvcc': ['-gencode=arch=compute_30,code=sm_30']}"
    env.cuext("build", projects.plain(tmp_path / "a", extension=flags), "--no-repair").fails("arch-unsupported-by-nvcc")
    project = projects.write(projects.plain(tmp_path / "b"), {"src/answer.h": "#include <THC/THC.h>\n"})
    env.cuext("build", project, "--no-repair").fails("removed-torch-api")
    env.cuext("build", project, "--no-repair", "--print-patch").fails("usage", 2)


def test_a_standard_header_is_added_only_where_the_preprocessor_lacks_it(env, tmp_path):
    sources = ["src/binding.cpp", "src/kernel.cu", "src/limits.cpp"]
    files = {
        "src/limits.cpp": '#include "limits_of.h"\nint largest() { return FLT_MAX > 1 ? sizeof(Handle) : 0; }\n',
        "src/limits_of.h": "#pragma once\n// uint8_t\nusing Handle = std::uintptr_t;\n",
        "src/answer.h": "#include <stdint.h>\n#if 0\nFLT_MIN\n#endif\nint largest();\n#define ANSWER uint32_t(7)\n",
    }
    projects.write(projects.plain(tmp_path, sources=sources), files)
    report = env.cuext("build", tmp_path).ok()
    assert report.finding("missing-std-include")["evidence"] == [
        "src/limits_of.h:3: std::uintptr_t needs <cstdint>",
        "src/limits.cpp:2: FLT_MAX needs <cfloat>",
    ]
    assert env.cuext("build", tmp_path).ids("warning") == ["missing-std-include"]  # from the cache too
    apply_patch(env, tmp_path, tmp_path)
    env.cuext("build", tmp_path, "--no-repair", "--strict").ok()


def test_a_port_s_header_and_an_indirect_include_reach_the_build_and_the_patch(env, tmp_path):
    sources = ["src/binding.cpp", "src/kernel.cu", "src/old.cpp"]
    files = {
        "src/old.cpp": "extern THCState* state;\nint old() { return state ? std::array<int, 3>().size() : 0; }\n",
        "src/answer.h": "int old();\n#define ANSWER 7\n",
    }
    before = snapshot(projects.write(projects.plain(tmp_path, sources=sources), files))
    report = env.cuext("build", tmp_path, "--install").ok()
    assert report.finding("missing-std-include")["evidence"] == ["src/old.cpp:2: std::array needs <array>"]
    assert snapshot(tmp_path) == before
    env.cuext("verify", tmp_path).ok()
    apply_patch(env, tmp_path, tmp_path)
    assert (tmp_path / "src/cuext_ports/thc_state.h").is_file()
    assert env.cuext("build", tmp_path, "--print-patch", "--strict").ok().json["patch"] == ""
    env.cuext("build", tmp_path, "--no-repair", "--strict").ok()


def test_the_patch_of_a_cmake_project_has_ports_and_includes(env, tmp_path):
    files = {"lib/old.cpp": '#include "own/old.h"\n', "include/own/old.h": "THCState* s;\nstd::array<int, 1> a;\n"}
    patch = env.cuext("build", projects.write(projects.with_own_cmake(tmp_path), files), "--print-patch").json["patch"]
    assert "+#include <array>" in patch and "+++ b/include/own/cuext_ports/thc_state.h" in patch


def test_a_name_without_a_port_fails_with_what_to_change(env, tmp_path):
    projects.write(projects.plain(tmp_path), {"src/answer.h": "#define ANSWER 1\nint a = cusparseScsrmm2(0);\n"})
    assert "cusparseSpMM" in words(env.cuext("doctor", tmp_path).fails("removed-cuda-api"))
    assert "cusparseSpMM" in env.cuext("build", tmp_path).fails("removed-cuda-api")["fix"]["text"]


def test_cub_s_dropped_names_and_shared_variables(env, tmp_path):
    report = env.cuext("build", projects.with_cub(tmp_path)).ok()
    if report.pairing["nvcc"]["version"] >= "13":
        assert "cub::Sum becomes" in words(report.finding("removed-cub-api"))
    report.finding("cub-symbol-clash")
    path = report.module["path"]
    assert "_ZZN3cub" in env.run(["nm", path]).stdout
    assert "_ZZN3cub" not in env.run(["nm", "--dynamic", path]).stdout
    assert env.evaluate_built(report) in ("30", "-1")


def test_archs_that_setup_py_puts_into_the_environment(env, tmp_path):
    before = 'os.environ["TORCH_CUDA_ARCH_LIST"] = "3.0+PTX;8.0"'
    projects.plain(tmp_path, answer="__CUDA_ARCH_LIST__", before=before)
    report = env.cuext("build", tmp_path, "--out", tmp_path / "out", CUDA_VISIBLE_DEVICES="")
    assert "3.0+PTX" in report.ok().finding("arch-unsupported-by-nvcc")["summary"]
    assert env.evaluate("_demo", "m.answer", cwd=tmp_path / "out") == "800"
