import glob
import os

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

macros = [("CHANNELS", os.environ.get("STORED_CHANNELS", "3"))]
setup(
    name="stored",
    version="1.0",
    packages=["stored"],
    ext_modules=[CppExtension("stored._C", sorted(glob.glob("src/*.cc")), define_macros=macros)],
    cmdclass={"build_ext": BuildExtension},
)
