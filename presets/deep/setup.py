"""The extension that `cuext doctor --deep` builds."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="cuext_deep",
    ext_modules=[CUDAExtension("_cuext_deep", ["deep.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
