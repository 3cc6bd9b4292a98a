from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="ported",
    ext_modules=[
        CUDAExtension("_old_torch", ["old_aten.cpp", "old_thc.cu"]),
        CUDAExtension("_old_cuda", ["old_cuda.cu"]),
    ],
    cmdclass={"build_ext": BuildExtension},
)
