#include "cli/pairing/pairing.hpp"

#include "cli/pairing/checks.hpp"
#include "cli/repair/flag_repairs.hpp"
#include "cli/repair/module_repairs.hpp"
#include "tests/unit/machines.hpp"

namespace cuext {
namespace {

TEST_F(PairingTest, PrefersTorchsOwnMinorAndTheNewestAcceptedGcc) {
  machine.toolkits = {make_nvcc("11.8"), make_nvcc("12.8"), make_nvcc("12.4")};
  machine.compilers = {make_gcc("11.4"), make_gcc("14.2"), make_gcc("13.1")};
  EXPECT_EQ(outcome(choose()), (Strings{"12.4", "13.1"}));
}

TEST_F(PairingTest, KeepsWhatTheEnvironmentChoseIfItWorks) {
  machine.toolkits = {make_nvcc("12.1", kVariable), make_nvcc("12.4")};
  machine.compilers = {make_gcc("11.4", kVariable), make_gcc("13.1")};
  EXPECT_EQ(outcome(choose()), (Strings{"12.1", "11.4", "cuda-torch-mismatch"}));
}

TEST_F(PairingTest, ReplacesWhatTheEnvironmentChoseAndSaysWhy) {
  machine.toolkits = {make_nvcc("11.5", kVariable), make_nvcc("12.4")};
  machine.compilers = {make_gcc("10.3", kVariable), make_gcc("9.5")};
  crashing = "/g++-10.3";
  EXPECT_EQ(outcome(choose()), (Strings{"12.4", "9.5", "cuda-torch-mismatch", "gcc-chrono-ice"}));
}

TEST_F(PairingTest, MovesToAnotherToolkitWhenNoCompilerSuitsTheFirst) {
  machine.toolkits = {make_nvcc("12.0", kVariable, 12), make_nvcc("12.4")};
  machine.compilers = {make_gcc("13.1", kVariable)};
  EXPECT_EQ(outcome(choose()), (Strings{"12.4", "13.1", "host-compiler-too-new"}));
}

TEST_F(PairingTest, GivesOneErrorForTheCandidateThatCameFurthest) {
  machine.toolkits = {make_nvcc("12.9", kVariable), make_nvcc("11.8"), make_nvcc("12.4")};
  machine.toolkits[0].problem = "there is no such program";
  machine.compilers = {make_gcc("15.1")};
  const Verdict verdict = choose();
  EXPECT_EQ(outcome(verdict), Strings{"host-compiler-too-new!"});
  EXPECT_EQ(verdict.findings[0].evidence.size(), 2U);
}

TEST_F(PairingTest, NamesEachMissingPiece) {
  machine.compilers = {make_gcc("8.5")};
  EXPECT_EQ(outcome(choose()), Strings{"host-compiler-too-old!"});
  machine.compilers.clear();
  EXPECT_EQ(outcome(choose()), Strings{"host-compiler-missing!"});
  machine.toolkits[0].include_dir.clear();
  EXPECT_EQ(outcome(choose()), Strings{"cuda-headers-missing!"});
  machine.toolkits.clear();
  EXPECT_EQ(outcome(choose()), Strings{"cuda-toolkit-missing!"});
  EXPECT_TRUE(choose().findings[0].commands.at(0).starts_with("cuext toolchain install"));
  machine.torch->cuda = "";
  EXPECT_EQ(check_build_tools(machine).at(0).id, "torch-cpu-only");
}

TEST_F(PairingTest, ArchsComeFromARequestThenTheGpusThenTheDefault) {
  EXPECT_EQ(arch_names(choose().pairing->archs), Strings{"7.5+PTX"});
  machine.driver.gpus = {{"new", 120}, {"a", 86}, {"b", 86}, {"display", 35}};
  EXPECT_EQ(arch_names(choose().pairing->archs), (Strings{"8.6", "9.0+PTX"}));
  EXPECT_EQ(arch_names(choose(Setting{"5.2 8.0", kVariable}).pairing->archs), Strings{"8.0"});
  EXPECT_EQ(arch_names(choose(Setting{"junk", kVariable}).pairing->archs), (Strings{"8.6", "9.0+PTX"}));
  EXPECT_EQ(outcome(choose(Setting{"5.2 8.0", kNamed})), Strings{"arch-unsupported-by-nvcc!"});
  EXPECT_THROW(choose(Setting{"junk", kNamed}), BadInput);
}

TEST_F(PairingTest, AProjectsArchsKeepTheirPtxAndMayBeAll) {
  const Toolkit& toolkit = machine.toolkits[0];
  Findings findings;
  EXPECT_EQ(arch_names(drop_archs(parse_archs("3.7+PTX 7.0 7.5"), toolkit, "m", findings)),
            (Strings{"7.0", "7.5+PTX"}));
  Strings flags = {"-arch=all-major"};
  EXPECT_EQ(arch_names(take_project_archs(flags, "", toolkit)), (Strings{"7.0", "8.0", "9.0+PTX"}));
  EXPECT_TRUE(flags.empty());
}

TEST_F(PairingTest, WarnsOfWhatWouldFailOnTheGpu) {
  machine.driver = {"470.57", "11.4", {{"a", 90}}, ""};
  Findings findings = check_driver(machine);
  append(findings, check_gpus(machine, *choose(Setting{"8.6", kVariable}).pairing));
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].id, "driver-too-old");
  EXPECT_EQ(findings[1].id, "no-kernel-image");
}

TEST(Limits, FollowTorchAndTheToolkit) {
  EXPECT_EQ(limits_for({1, 13}, {11, 7}).usual_standard, 14);
  EXPECT_EQ(limits_for({2, 0}, {11, 7}).oldest_standard, 14);
  EXPECT_EQ(limits_for({2, 0}, {11, 7}).usual_standard, 17);
  EXPECT_EQ(limits_for({2, 11}, {13, 0}).oldest_standard, 17);
  EXPECT_EQ(limits_for({2, 11}, {13, 3}).usual_standard, 20);
  EXPECT_EQ(limits_for({2, 14}, {13, 0}).usual_standard, 20);
}

TEST_F(PairingTest, RepairRaisesOnlyAStandardThatIsTooOld) {
  Extension extension;
  extension.cxx.flags = extension.cxx.declared = {"-std=gnu++11", "-O3"};
  extension.nvcc.flags = extension.nvcc.declared = {"--std", "c++20"};
  const Repaired repaired = repair(extension, {*choose().pairing});
  EXPECT_EQ(repaired.extension.cxx.flags, (Strings{"-O3", "-std=gnu++17"}));
  EXPECT_EQ(repaired.extension.nvcc.flags, Strings{"-std=c++20"});
  EXPECT_EQ(repaired.findings.at(0).id, "cxx-standard-too-old");
  EXPECT_TRUE(repair(repaired.extension, {*choose().pairing}).findings.empty());
}

TEST_F(PairingTest, RepairKeepsAProjectsArchSpecificTarget) {
  Extension extension;
  extension.nvcc.flags = {"-gencode=arch=compute_90a,code=sm_90a", "-ccbin", "g++-5"};
  const Repaired repaired = repair(extension, {*choose(Setting{"8.0 9.0", kNamed}).pairing});
  EXPECT_EQ(arch_names(repaired.archs), (Strings{"8.0", "9.0a"}));
  EXPECT_EQ(repaired.extension.nvcc.flags, Strings{"-std=c++17"});
}

TEST(Toolkit, ReadsItsCompilerLimitsFromTheCheckThatApplies) {
  const std::string header =
      "#if __OTHER__ && (__clang_major__ > 3)\n#error -- unsupported Other clang version\n#endif\n"
      "#if __GNUC__ > 12\n\n#error -- unsupported GNU version\n#endif\n"
      "#if (__clang_major__ >= 16) || (__clang_major__ < 3)\n#error -- unsupported clang version\n#endif\n";
  EXPECT_EQ(newest_accepted(header, "gcc"), 12);
  EXPECT_EQ(newest_accepted(header, "clang"), 15);
  EXPECT_EQ(newest_accepted("", "gcc"), 0);
}

}  // namespace
}  // namespace cuext
