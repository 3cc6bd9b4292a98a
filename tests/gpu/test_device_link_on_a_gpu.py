"""Relocatable device code keeps its link-time optimisation."""

import projects
import pytest

pytestmark = pytest.mark.gpu

KERNEL = """
__device__ int twice(int x);
__global__ void fill(int* out) { *out = twice(21); }
int answer() {
  int* out;
  int value = 0;
  cudaMalloc(&out, sizeof(int));
  fill<<<1, 1>>>(out);
  cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
  return value;
}
"""


def test_a_function_of_another_file_is_inlined_at_link_time(env, tmp_path, nvcc):
    if not (nvcc.resolve().parents[1] / "nvvm/lib64/libnvvm.so").exists():
        pytest.skip("this toolkit can't optimise at link time")
    extension = "dlink=True, extra_compile_args={'nvcc': ['-dlto', '-rdc=true']}"
    projects.plain(tmp_path, sources=("src/binding.cpp", "src/kernel.cu", "src/twice.cu"), extension=extension)
    projects.write(tmp_path, {"src/kernel.cu": KERNEL, "src/twice.cu": "__device__ int twice(int x) { return 2 * x; }"})
    report = env.cuext("build", tmp_path)
    assert env.evaluate_built(report) == "42" and report.ids("warning") == []
    assert "CALL" not in env.succeeds([nvcc.with_name("cuobjdump"), "-sass", report.module["path"]]).stdout
