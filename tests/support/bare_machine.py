"""This machine with its toolkits and compilers hidden, and a check that a fetched toolkit makes up for them."""

import os
from pathlib import Path

import projects
from harness import BINARY, in_private_mounts, without_programs

TOOLS = ("nvcc", "++", "gcc", "clang", "cmake", "ninja")
LIBRARIES = ("cuda", "nvidia-ml", "cublas", "cublasLt", "cufft", "curand", "cusolver", "cusparse", "nvrtc")
USES_EACH_PART = """\
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <nvml.h>
#include <nvrtc.h>
#include <nvtx3/nvToolsExt.h>

__global__ void kernel() {}
void* functions[] = {(void*)cuInit,         (void*)cuMemAlloc,       (void*)cuMemcpyHtoD,   (void*)cuLaunchKernel,
                     (void*)nvmlInit,       (void*)cublasCreate,     (void*)cublasLtCreate, (void*)cufftPlan1d,
                     (void*)curandGenerate, (void*)cusolverDnCreate, (void*)cusparseCreate, (void*)nvrtcVersion,
                     (void*)cudaProfilerStart};
int main() { kernel<<<1, 1>>>(); }
"""


class BareMachine:
    """Links into a hidden toolkit, as from /usr/local/include, lead nowhere."""

    def __init__(self, env, folder, tools):
        machine = env.cuext("doctor").json["machine"]
        found = [os.path.realpath(each["path"]) for each in machine["toolkits"] if each["version"]]
        self.hide = [f"mount -t tmpfs none {root}" for root in {n.rpartition("/bin/")[0] for n in found} - {"/usr"}]
        self.hide += [f"mount --bind /dev/null {os.path.realpath(each['path'])}" for each in machine["host_compilers"]]
        self.path = without_programs(folder, "/usr/bin:/bin", lambda name: any(tool in name for tool in TOOLS))
        self.env = env
        self.variables = {"PATH": self.path, "CUEXT_TOOLCHAIN_DIR": tools}
        self.variables.update(dict.fromkeys(["CUDA_HOME", "LIBRARY_PATH", "LD_LIBRARY_PATH", "CPATH"]))

    def command(self, *words):
        return in_private_mounts("; ".join(self.hide), *words)

    def succeeds(self, *words, **variables):
        return self.env.succeeds(self.command(*words), **{**self.variables, **variables})

    def cuext(self, *arguments, **variables):
        return self.env.report(self.command(BINARY, *arguments, "--json"), **{**self.variables, **variables})

    def links_each_part(self, pairing, folder):
        """With no help from cuext, and with the static runtime and a device link, as nvcc and CMake have it."""
        source = projects.write(folder, {"each.cu": USES_EACH_PART}) / "each.cu"
        nvcc, compiler = (pairing[tool]["path"] for tool in ("nvcc", "host_compiler"))
        libraries = Path(nvcc).parents[1] / "lib64"
        flags = ["-rdc=true", "--default-stream=per-thread", f"-L{libraries}", f"-L{libraries}/stubs"]
        flags += [f"-l{name}" for name in LIBRARIES]
        self.succeeds(nvcc, "-ccbin", compiler, source, *flags, "-o", folder / "each")
