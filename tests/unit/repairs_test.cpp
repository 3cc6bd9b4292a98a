#include <gtest/gtest.h>

#include "cli/compile/cub_symbols.hpp"
#include "cli/repair/flag_repairs.hpp"
#include "cli/repair/rewrite.hpp"
#include "probes/project/stage.hpp"
#include "probes/source/undeclared.hpp"
#include "tests/unit/folder.hpp"

namespace cuext {
namespace {

TEST(AddIncludes, GoesBeforeTheFirstThatAlwaysCountsAndBeforeAnyCode) {
  EXPECT_EQ(add_includes("#pragma once\r\n#if A\r\n#include <a>\r\n#endif\r\n#include <b>", {"c"}, true),
            "#pragma once\r\n#if A\r\n#include <a>\r\n#endif\r\n#include <c>\r\n#line 5\r\n#include <b>");
  EXPECT_EQ(add_includes("\xEF\xBB\xBFint a;\n#include <b>\n", {"c"}, false),
            "\xEF\xBB\xBF#include <c>\nint a;\n#include <b>\n");
}

/// "name file:line" for each header that `text` lacks.
Strings lacking(const std::string& text) {
  const std::map<std::string, std::string> headers = {{"uint32_t", "cstdint"},
                                                      {"std::uint32_t", "cstdint"},
                                                      {"FLT_MAX", "cfloat"},
                                                      {"std::array", "array"},
                                                      {"thrust::sort", "thrust/sort.h"}};
  Strings found;
  for (const UndeclaredUse& use :
       undeclared_uses(text, headers, [](const std::string& file) { return file[0] != '/'; }))
    found.push_back(fmt::format("{} {}:{}", use.name, use.file, use.line));
  return found;
}

TEST(MissingIncludes, GoByWhatWasDeclaredBefore) {
  const std::string stdint = "# 1 \"/usr/include/stdint.h\"\ntypedef __uint32_t uint32_t;\n";
  EXPECT_EQ(lacking(stdint + "# 1 \"a.cu\"\nconst uint32_t a; puts(\"FLT_MAX\");"), Strings{});
  EXPECT_EQ(lacking(stdint + "namespace std { using ::uint32_t; }\n# 1 \"a.cu\"\nstd::uint32_t a;"), Strings{});
  EXPECT_EQ(lacking("# 1 \"a.cu\"\nconst float FLT_MAX = 1; return FLT_MAX;"), Strings{});
  EXPECT_EQ(lacking(stdint + "# 7 \"a.h\" 2\n\nstd::uint32_t a, b = FLT_MAX * FLT_MAX;"),
            (Strings{"std::uint32_t a.h:8", "FLT_MAX a.h:8"}));
}

TEST(MissingIncludes, TellNamespacesAndForwardDeclarations) {
  const std::string uses = "\n# 1 \"a.cu\"\nvoid f() { std::array<int, 1> a; thrust::sort(a); }";
  const std::string others = R"(# 1 "/h"
    namespace std __attribute__((visibility("default"))) { template <class, int> struct array; void sort(int); }
    namespace cuda::std { struct array {}; }
    namespace thrust { namespace detail { void sort(); } struct list { void sort(); }; })";
  EXPECT_EQ(lacking(others + uses), (Strings{"std::array a.cu:1", "thrust::sort a.cu:1"}));
  const std::string right =
      "namespace std { struct array {}; } namespace thrust { inline namespace V3 { void sort(); } }";
  EXPECT_EQ(lacking(others + right + uses), Strings{});
}

TEST(RepairScript, RaisesOnlyWhatTheToolkitRefuses) {
  Pairing pairing;
  pairing.toolkit.capabilities = {75, 80};
  pairing.limits.oldest_standard = 17;
  EXPECT_EQ(repair_script("['-std=c++14', '-std=c++20', 'arch=compute_35,code=sm_35', '-arch=sm_80']\n"
                          "environ['TORCH_CUDA_ARCH_LIST'] = '5.0;7.0+PTX;8.0'",
                          pairing),
            "['-std=c++17', '-std=c++20', 'arch=compute_75,code=sm_75', '-arch=sm_80']\n"
            "environ['TORCH_CUDA_ARCH_LIST'] = '7.5+PTX;8.0'");
}

TEST(CubVariables, AreExposedWithoutTheVersionInTheirName) {
  EXPECT_EQ(cub_variables_in("_ZN3cub4Sort"), "");
  EXPECT_EQ(cub_variables_in("_ZZN3cub26GetPerDeviceAttributeCacheE5cache"), "exposed");
  EXPECT_EQ(cub_variables_in("_ZZN3cub17CUB_200302_900_NS26GetPerDevice"), "versioned");
}

TEST(Stage, RewritesALinkedNeighbourInTheStageAlone) {
  const Folder folder({{"common/deep/a.h", "old"}, {"common/b.h", "other"}, {"project/setup.py", ""}});
  const Folder scratch;
  const Stage stage = stage_project(folder / "project", scratch / "stage");
  EXPECT_TRUE(stage.rewrite("../common/deep/a.h", "new"));
  EXPECT_EQ(read_file(stage.project / "../common/deep/a.h"), "new");
  EXPECT_EQ(read_file(stage.project / "../common/b.h"), "other");
  EXPECT_FALSE(stage.rewrite(folder / "common/b.h", "new"));
  EXPECT_EQ(read_file(folder / "common/deep/a.h"), "old");
}

}  // namespace
}  // namespace cuext
