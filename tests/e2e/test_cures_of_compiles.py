"""Real failures of compilers, linkers and builders: explain names the cause, and its advice cures it."""

import re
import shutil
from dataclasses import dataclass

import projects
import pytest
from harness import SITE, committed, git, without_programs, write_program

TORCH_HEADERS = f"-I{SITE}/torch/include"


def diagnosis(env, command, cause, **variables):
    process = env.run(command, **variables)
    assert process.returncode != 0
    return env.explain(process.stdout + process.stderr, "--strict").fails(cause)


def advised(finding, command):
    """`command`, after the finding's own commands in the same shell."""
    return ["sh", "-ec", "; ".join([*finding["fix"]["commands"], '"$@"']), "sh", *command]


@pytest.fixture(scope="module")
def cuda_major(shared_env, nvcc):
    return int(re.search(r"release (\d+)", shared_env.run([nvcc, "--version"]).stdout)[1])


@pytest.fixture(scope="module")
def toolkit(shared_env, nvcc):
    """The folder with the toolkit's include and lib folders, wherever nvcc is."""
    steps = shared_env.run([nvcc, "--dryrun", "-c", "k.cu"]).stderr
    return re.search(r'INCLUDES="-I([^"]+)/include"', steps)[1]


@dataclass
class Edit:
    """A source that fails, and how the advice changes it: `new` takes the place of `old`, or else is included."""

    cause: str
    file: str
    source: str
    new: str
    old: str = ""
    since_cuda: int = 0

    def cured(self):
        return self.source.replace(self.old, self.new) if self.old else f"#include {self.new}\n{self.source}"


def function(header, body):
    return f"#include <{header}>\nvoid f(int* p) {{ {body}; }}"


EDITS = [
    Edit("missing-std-include", "a.cpp", "std::array<int, 2> pair;", "<array>"),
    Edit("missing-std-include", "a.cpp", "namespace std {}\nint n = std::numeric_limits<int>::max();", "<limits>"),
    Edit("missing-std-include", "k.cu", "float largest = FLT_MAX;", "<cfloat>"),
    Edit("removed-torch-api", "a.cpp", function("c10/util/Exception.h", "AT_CHECK(p)"), "TORCH_CHECK", "AT_CHECK"),
    Edit("cuda-headers-missing", "k.cu", "#include <nvToolsExt.h>", "<nvtx3/nvToolsExt.h>", "<nvToolsExt.h>", 13),
]
SLOW_EDITS = [
    Edit("missing-std-include", "k.cu", 'void f() { throw std::runtime_error(""); }', "<stdexcept>"),
    Edit("missing-std-include", "k.cu", function("thrust/swap.h", "thrust::sort(p, p + 2)"), "<thrust/sort.h>"),
    Edit(
        "missing-std-include",
        "k.cu",
        function("c10/cuda/CUDAFunctions.h", "at::cuda::getCurrentCUDAStream()"),
        "<c10/cuda/CUDAStream.h>",
    ),
    Edit("removed-cub-api", "k.cu", function("cub/cub.cuh", "cub::Max()(1, 2)"), "cuda::maximum<>", "cub::Max", 13),
    Edit(
        "removed-cub-api",
        "k.cu",
        function("thrust/functional.h", "thrust::identity<int>()(1)"),
        "cuda::std::identity",
        "thrust::identity<int>",
        13,
    ),
    Edit(
        "removed-torch-api",
        "a.cpp",
        "#include <ATen/Dispatch.h>\n#include <ATen/core/Tensor.h>\n"
        'void f(at::Tensor tensor) { AT_DISPATCH_FLOATING_TYPES(tensor.type(), "f", [] {}); }',
        "tensor.scalar_type()",
        "tensor.type()",
    ),
]


@pytest.mark.parametrize(
    "edit", EDITS + [pytest.param(edit, marks=pytest.mark.slow) for edit in SLOW_EDITS], ids=lambda edit: edit.new
)
def test_the_advised_edit_cures_a_source(env, nvcc, gxx, cuda_major, edit):
    if cuda_major < edit.since_cuda:
        pytest.skip(f"this compiles before CUDA {edit.since_cuda}")
    compiler = [nvcc, "-ccbin", gxx, "--cuda"] if edit.file.endswith(".cu") else [gxx, "-fsyntax-only"]
    command = [*compiler, "-std=c++20", TORCH_HEADERS, edit.file]
    projects.write(env.cwd, {edit.file: edit.source})
    assert edit.new in diagnosis(env, command, edit.cause)["fix"]["text"]
    projects.write(env.cwd, {edit.file: edit.cured()})
    env.succeeds(command)


@pytest.mark.parametrize("header", ["c10/util/C++17.h", "c10/util/StringUtil.h"])
def test_the_advised_standard_cures_torch_s_headers(env, gxx, header):
    command = [gxx, "-fsyntax-only", TORCH_HEADERS, "a.cpp"]
    projects.write(env.cwd, {"a.cpp": f"#include <{header}>"})
    finding = diagnosis(env, [*command, "-std=c++14"], "cxx-standard-too-old")
    env.succeeds([*command, re.search(r"-std=c\+\+\d+", finding["fix"]["text"])[0]])


def test_the_advised_folder_cures_the_host_compiler_s_search_for_cccl(env, gxx, toolkit, cuda_major):
    if cuda_major < 13:
        pytest.skip("CCCL has no folder of its own before CUDA 13")
    command = [gxx, "-E", f"-I{toolkit}/include", "a.cpp"]
    projects.write(env.cwd, {"a.cpp": "#include <thrust/version.h>"})
    assert "include/cccl" in diagnosis(env, command, "cuda-headers-missing")["fix"]["text"]
    env.succeeds(command, CPATH=f"{toolkit}/include/cccl")


@pytest.mark.parametrize(("library", "folder"), [("cudart", "lib"), ("cuda", "lib/stubs")])
def test_library_path_cures_a_link_and_ld_library_path_does_not(env, gxx, library, folder):
    libraries = env.cwd / folder
    libraries.mkdir(parents=True)
    link = [gxx, "-shared", "-nostdlib", "-x", "c++", "/dev/null"]
    env.succeeds([*link, "-o", libraries / f"lib{library}.so"])
    command = [*link, "-Wl,-nostdlib", f"-l{library}"]
    if env.run(command, LIBRARY_PATH=None).returncode == 0:
        pytest.skip(f"the linker finds this machine's lib{library}")
    fix = diagnosis(env, command, "cuda-library-not-linked", LIBRARY_PATH=None, LD_LIBRARY_PATH=libraries)["fix"]
    assert folder in fix["text"] and " LIBRARY_PATH" in fix["text"]
    env.succeeds(command, LIBRARY_PATH=libraries)


def test_the_advised_command_fetches_a_submodule(env, gxx):
    projects.write(env.cwd, {"glm/glm/glm.hpp": "int glm;", "origin/a.cpp": '#include "third_party/glm/glm/glm.hpp"'})
    origin = committed(env.cwd / "origin")
    git(origin, "submodule", "add", committed(env.cwd / "glm"), "third_party/glm")
    git(origin, "commit", "-m", "submodule")
    git(env.cwd, "clone", origin, "clone")
    command = [gxx, "-fsyntax-only", "a.cpp"]
    finding = diagnosis(env, command, "submodule-missing", cwd=env.cwd / "clone")
    env.succeeds(advised(finding, command), cwd=env.cwd / "clone", GIT_ALLOW_PROTOCOL="file")


def test_a_host_compiler_that_is_not_there(env, nvcc, gxx):
    projects.write(env.cwd, {"k.cu": ""})
    diagnosis(env, [nvcc, "-ccbin", env.cwd / "g++-9", "-E", "k.cu"], "host-compiler-missing")
    env.succeeds([nvcc, "-ccbin", gxx, "-E", "k.cu"])


def test_a_compiler_that_is_killed(env, gxx):
    write_program(env.cwd / "cc1plus", "kill -9 $$")
    finding = diagnosis(env, [gxx, f"-B{env.cwd}", "-c", "-x", "c++", "/dev/null"], "compiler-out-of-memory")
    assert env.run(advised(finding, ["printenv", "MAX_JOBS"])).stdout == "1\n"


def test_a_missing_source_is_no_missing_compiler(env):
    projects.write(env.cwd, {"setup.py": "from setuptools import *\nsetup(ext_modules=[Extension('a', ['a.c'])])"})
    process = env.run([env.python, "setup.py", "build_ext"])
    assert "a.c" in env.explain(process.stdout + process.stderr, "--strict").fails("source-missing")["evidence"][0]


@pytest.mark.slow
def test_the_advised_cuda_home_cures_torch_s_builder(env, nvcc, gxx):
    projects.plain(env.cwd)
    (env.cwd / "cuda").symlink_to(nvcc.parents[1])
    command = [env.python, "setup.py", "build_ext"]
    variables = {"CUDA_HOME": f":{env.cwd}/cuda", "TORCH_CUDA_ARCH_LIST": "8.0", "CC": gxx, "CXX": gxx}
    finding = diagnosis(env, command, "cuda-home-malformed", **variables)
    env.succeeds(advised(finding, command), **variables)


def test_a_toolkit_of_another_major_version_is_named_with_torch_s(env):
    projects.plain(env.cwd)
    write_program(env.cwd / "old/bin/nvcc", "echo Cuda compilation tools, release 10.2, V10.2.89")
    finding = diagnosis(env, [env.python, "setup.py", "build_ext"], "cuda-torch-mismatch", CUDA_HOME=env.cwd / "old")
    (version,) = re.findall(r"^the toolkit is CUDA 10.2, and torch was built for CUDA (.+)", finding["summary"])
    assert f"'{version}'" in (SITE / "torch/version.py").read_text()
    assert finding["fix"]["commands"] == [f"cuext toolchain install --cuda {version}"]


@pytest.mark.slow
def test_cmake_needs_nvcc_on_path_and_not_in_cuda_home(env, nvcc, gxx, tmp_path):
    projects.write(env.cwd, {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(a CUDA)"})
    path = without_programs(tmp_path / "bin", env.variables["PATH"], lambda name: name == "nvcc")
    command = ["cmake", "-B", "build", "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"]
    variables = {"CUDA_HOME": nvcc.parents[1], "CUDA_PATH": None, "CUDACXX": None, "CUDAHOSTCXX": gxx}
    assert "on PATH" in diagnosis(env, command, "cuda-toolkit-missing", PATH=path, **variables)["fix"]["text"]
    shutil.rmtree(env.cwd / "build")
    env.succeeds(command, PATH=f"{nvcc.parent}:{path}", **variables)
