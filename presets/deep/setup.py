"""The extension that `cuext doctor --deep` builds."""

from setuptools import setup  # type: ignore[import-untyped, unused-ignore]
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="cuext_deep",
    ext_modules=[CUDAExtension("_cuext_deep", ["deep.cu"])],  # type: ignore[no-untyped-call]
    cmdclass={"build_ext": BuildExtension},
)
