# Read before a project's own CMakeLists.txt. "native" stands for the archs that cuext builds for, which CMake could not
# find out where no GPU is visible. It works its own answer out later, so that is replaced whenever it is set.
macro(cuext_set_native_archs name access)
  if("${access}" MATCHES "MODIFIED_ACCESS")
    set(CMAKE_CUDA_ARCHITECTURES_NATIVE "$ENV{CUDAARCHS}")
  endif()
endmacro()
variable_watch(CMAKE_CUDA_ARCHITECTURES_NATIVE cuext_set_native_archs)
