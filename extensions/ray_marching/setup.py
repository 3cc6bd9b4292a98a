"""Build the ray marcher against the torch of the running Python."""

from pathlib import Path

from setuptools import setup  # type: ignore[import-untyped, unused-ignore]
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

# Absolute, because torch's builder runs the compilers in another folder.
COMMON = Path(__file__).absolute().parent.parent / "common"

setup(
    name="cuext-ray-marching",
    version="0.2.0",
    description="Occupancy-grid ray marching and volume compositing for PyTorch, on CUDA and the CPU",
    long_description="The ray marcher of Instant NGP. `compat` has the interfaces of torch-ngp and stable-dreamfusion.",
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.8",
    install_requires=["torch"],
    package_dir={"": "python"},
    packages=["cuext_ray_marching", "cuext_ray_marching.compat"],
    package_data={"cuext_ray_marching": ["py.typed"]},
    ext_modules=[
        CUDAExtension(  # type: ignore[no-untyped-call]
            name="cuext_ray_marching._C",
            sources=[
                "src/binding.cpp",
                "src/backend_cpu.cpp",
                "src/march_cuda.cu",
                "src/composite_cuda.cu",
                "src/tasks_cuda.cu",
            ],
            include_dirs=[str(COMMON)],
            # No fast-math: one ulp can move a sample into another cell, and the CPU and the GPU must agree.
            # torch's headers in binding.cpp set the build time: hence -O1, and fewer garbage collections in gcc.
            extra_compile_args={"cxx": ["-O1", "-g0", "-pthread", "--param=ggc-min-heapsize=1000000"], "nvcc": ["-O2"]},
            extra_link_args=["-pthread"],
        )
    ],
    cmdclass={"build_ext": BuildExtension},
    zip_safe=False,
)
