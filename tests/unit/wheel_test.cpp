#include <gtest/gtest.h>

#include "cli/compile/reproducible_paths.hpp"
#include "cli/package/journal.hpp"
#include "cli/package/metadata.hpp"
#include "cli/package/platform_tag.hpp"
#include "cli/verify/compare.hpp"
#include "tests/unit/folder.hpp"

namespace cuext {
namespace {

Torch torch_of(const std::string& version, const std::string& cuda) {
  Torch torch;
  torch.version = version;
  torch.cuda = cuda;
  return torch;
}

std::string tag_for(const std::string& library, const Strings& versions) {
  Binary binary;
  binary.needed = {"libtorch_cpu.so", "libcudart.so.13", library};
  binary.needed_versions = {{library, versions}, {"libcudart.so.13", {"libcudart.so.13"}}};
  return platform_of({{"a/_C.so", binary}, {"a/libown.so", {}}}, {2, 28}, "x86_64").tag;
}

TEST(Journal, HasAVersion) {
  const Folder folder;
  const Receipt receipt{.name = "demo", .source = "/p", .modules = {"_C"}, .files = {{"a.py", "00"}}};
  Journal(folder.path(), "demo").begin({receipt});
  const fs::path file = list_folder(folder.path()).at(0);
  EXPECT_EQ(read_json(file).at("schema"), 1);
  EXPECT_EQ(Journal(folder.path(), "demo").unfinished(), std::vector{receipt});
}

TEST(Wheel, TheLabelJoinsALocalVersion) {
  const Torch torch = torch_of("2.4.1+cu121", "12.1");
  EXPECT_EQ(with_label("a-1.0", torch), "a-1.0+cu121torch2.4");
  EXPECT_EQ(with_label("1.0+g12ab", torch), "1.0+g12ab.cu121torch2.4");
  EXPECT_EQ(label_in("1.0+g12ab.cu121torch2.4"), "cu121torch2.4");
  EXPECT_EQ(label_in("1.0+cu121"), "");
}

TEST(Wheel, OnlyARedundantRequirementOfTorchIsReplaced) {
  const std::string kept =
      "Requires-Dist: torchvision\nRequires-Dist: torch-scatter\nRequires-Dist: torch; extra == \"x\"\n";
  const std::string metadata =
      "Version: 1\nRequires-Dist: Torch (>2)\n" + kept + "Requires-Dist: torch\n\nVersion: 1\n";
  EXPECT_EQ(torch_requirements(metadata), (Strings{"Torch (>2)", "torch; extra == \"x\"", "torch"}));
  EXPECT_EQ(metadata_for(metadata, "1+x", torch_of("2.11.0", "13.0"), {"Torch (>2)", "torch"}),
            "Version: 1+x\n" + kept + "Requires-Dist: torch==2.11.*\n\nVersion: 1\n");
}

TEST(Wheel, TheTagIsTheOldestThatTheSymbolsAllow) {
  EXPECT_EQ(tag_for("libc.so.6", {"GLIBC_2.2.5", "GLIBC_2.28"}), "manylinux_2_28_x86_64");
  EXPECT_EQ(tag_for("libc.so.6", {"GLIBC_2.32"}), "manylinux_2_34_x86_64");
  EXPECT_EQ(tag_for("libstdc++.so.6", {"GLIBCXX_3.4.26", "CXXABI_TM_1"}), "manylinux_2_31_x86_64");
  EXPECT_EQ(tag_for("libstdc++.so.6", {"CXXABI_1.3.15"}), "manylinux_2_39_x86_64");
  EXPECT_EQ(tag_for("libown.so", {}), "manylinux_2_28_x86_64");
  EXPECT_EQ(tag_for("libc.so.6", {"GLIBC_PRIVATE"}), "linux_x86_64");
  EXPECT_EQ(tag_for("libstdc++.so.6", {"GLIBCXX_3.4.99"}), "linux_x86_64");
  EXPECT_EQ(tag_for("libEGL.so.1", {}), "linux_x86_64");
}

TEST(Wheel, ATagMustSuitPythonAndTheSystem) {
  Python python;
  python.wheel_tag = "cp311-cp311-linux_x86_64";
  Host host;
  host.processor = "x86_64";
  host.glibc = {2, 31};
  EXPECT_EQ(tag_mismatches("a-1-cp311-cp311-manylinux_2_28_x86_64.whl", python, host), Strings{});
  EXPECT_EQ(tag_mismatches("a-1-cp311-cp311-linux_x86_64.whl", python, host), Strings{});
  python.version = "3.11.7";
  EXPECT_EQ(tag_mismatches("a-1-cp39-abi3-linux_x86_64.whl", python, host), Strings{});
  EXPECT_EQ(tag_mismatches("a-1-cp312-abi3-linux_x86_64.whl", python, host).size(), 1U);
  EXPECT_EQ(tag_mismatches("a-1-cp312-cp312-manylinux_2_34_aarch64.whl", python, host).size(), 3U);
}

TEST(Wheel, ItsModuleServesEachPatchReleaseOfItsTorch) {
  const Fingerprint wheels{{}, {{"torch", "2.4.0+cu121"}}, {{kForWheel, "yes"}}};
  EXPECT_FALSE(compare_abi("m", wheels, {{"torch", "2.4.1"}}));
  EXPECT_TRUE(compare_abi("m", wheels, {{"torch", "2.5.0+cu121"}}));
  Fingerprint stable = wheels;
  stable.abi.insert({{kStableAbi, "yes"}, {"torch-cuda", "12.1"}, {"archs", "8.0"}});
  EXPECT_FALSE(compare_abi("m", stable, {{"torch", "2.5.0+cu124"}, {"torch-cuda", "12.4"}}));
  EXPECT_TRUE(compare_abi("m", stable, {{"torch", "2.11.0+cu130"}, {"torch-cuda", "13.0"}}));
  EXPECT_TRUE(compare_abi("m", {{}, wheels.abi, {}}, {{"torch", "2.4.1"}}));
}

TEST(Wheel, AnOldCompilerIsSaidNotToBeReproducible) {
  const auto limit = check_reproducible_tools({}, {.family = "gcc", .version = {7, 5}}, {});
  EXPECT_EQ(limit.value_or(Finding{}).id, "not-reproducible");
}

}  // namespace
}  // namespace cuext
