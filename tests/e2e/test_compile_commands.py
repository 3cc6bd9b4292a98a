"""compile_commands.json, under the real compilers and the real clangd."""

import json
import re
import shutil

import projects
import pytest

KERNEL = """\
#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include "answer.h"
#include <own.h>
template <typename T>
__global__ void __launch_bounds__(128) fill(T* out, const __half* in, int n) {
  __shared__ float tile[128];
  tile[threadIdx.x] = __expf(__half2float(in[blockIdx.x])) + min(n, ANSWER) + max(1.0, out[0]);
  cooperative_groups::this_thread_block().sync();
  atomicAdd(out, __shfl_down_sync(~0U, tile[0], 1) + OWN + FOR_NVCC + APART + FOR_HOST + FORCED);
}
void launch(float* out, int n) { fill<<<min(n, 8), 128>>>(out, nullptr, n); }
int answer() { return ANSWER; }
"""
FLAGS = ["-DFOR_NVCC=1", "-D", "APART=1", "-Xcompiler", "-Wall,-DFOR_HOST=1", "--pre-include", "own/forced.h"]
FLAGS += ["--use_fast_math", "-Xptxas", "-v", "--expt-extended-lambda", "-gencode=arch=compute_80,code=sm_80"]


def test_the_commands_name_the_user_s_files_and_work(env, tmp_path):
    project = projects.plain(tmp_path / "my project")
    env.cuext("build", project, "--compile-commands", tmp_path).ok()
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    assert [entry["file"] for entry in entries] == [f"{project}/src/binding.cpp", f"{project}/src/kernel.cu"]
    for entry in entries:
        env.succeeds(["sh", "-c", entry["command"] + ' -o "$0"', tmp_path / "unit.o"], cwd=entry["directory"])
    env.succeeds([*entries[0]["arguments"], "-o", tmp_path / "unit.o"], cwd=project)


@pytest.mark.slow
def test_clangd_finds_the_errors_of_a_kernel_and_no_others(env, tmp_path):
    clangd = shutil.which("clangd") or pytest.skip("there is no clangd")
    arguments = f"include_dirs=[here + '/own'], extra_compile_args={{'cxx': [], 'nvcc': {FLAGS}}}"
    project = projects.plain(tmp_path / "my project", extension=arguments)
    projects.write(project, {"src/kernel.cu": KERNEL, "own/own.h": "#define OWN 1", "own/forced.h": "#define FORCED 1"})
    env.cuext("build", project, "--compile-commands", project).ok()
    assert str(env.variables["CUEXT_CACHE_DIR"]) not in (project / "compile_commands.json").read_text()

    def errors(source):
        log = env.run([clangd, f"--check={project / source}", "--check-lines=1"]).stderr
        assert "Compile command from CDB" in log and "All checks completed" in log
        return re.findall(r"^E\[[^]]*\] (.*)", log, re.M)

    assert errors("src/kernel.cu") == errors("src/binding.cpp") == []
    projects.write(project, {"src/kernel.cu": KERNEL.replace("tile[0]", "lost[0]")})
    (error,) = errors("src/kernel.cu")
    assert "Line 10" in error and "'lost'" in error
