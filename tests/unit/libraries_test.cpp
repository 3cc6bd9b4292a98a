#include "cli/toolchain/libraries.hpp"

#include <gtest/gtest.h>

namespace cuext {
namespace {

std::string libraries_lacked_in(const std::string& output) {
  Strings names;
  for (const LackedLibrary& lacked : lacked_in_output(output)) names.push_back(lacked.library->name);
  return join(names, " ");
}

TEST(Libraries, EachToolsWayToMissOneIsRead) {
  EXPECT_EQ(libraries_lacked_in("a.cu:1:10: fatal error: Eigen/Dense: No such file or directory"), "eigen");
  EXPECT_EQ(libraries_lacked_in("a.cc:1:10: fatal error: 'eigen3/Eigen/Core' file not found"), "eigen");
  EXPECT_EQ(libraries_lacked_in("ld: cannot find -lgmpxx: No such file\nld.lld: error: unable to find library -lblas"),
            "gmp openblas");
  EXPECT_EQ(libraries_lacked_in("CMake Error at CMakeLists.txt:3 (find_package):\n  By not providing "
                                "\"FindEigen3.cmake\" in CMAKE_MODULE_PATH this project has"),
            "eigen");
  EXPECT_EQ(libraries_lacked_in("CMake Error at CMakeLists.txt:3 (find_package):\n  Could not find a package "
                                "configuration file provided by \"TBB\" with any"),
            "tbb");
  EXPECT_EQ(libraries_lacked_in("CMake Error at Args.cmake:230 (message):\n  Could NOT find BLAS (missing: X)"),
            "openblas");
}

TEST(Libraries, AnOptionalPackageAndAnUnknownNameAreNoLack) {
  EXPECT_EQ(libraries_lacked_in("-- Could NOT find ZLIB (missing: X)\nCMake Error at a:1 (message):\n  no CUDA"), "");
  EXPECT_EQ(libraries_lacked_in("a.cu:1:10: fatal error: my/zlib.h: No such file\nld: cannot find -lzz"), "");
}

TEST(Libraries, NoNameBelongsToTwo) {
  for (const SystemLibrary& library : system_libraries()) {
    EXPECT_EQ(library_with_header(library.probe), &library) << library.name;
    for (const std::string& header : library.headers) EXPECT_EQ(library_with_header(header), &library) << header;
    for (const std::string& name : library.links) EXPECT_EQ(library_linked_as(name), &library) << name;
  }
}

}  // namespace
}  // namespace cuext
