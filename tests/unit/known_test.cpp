#include "cli/pairing/checks.hpp"
#include "cli/pairing/pip_verdict.hpp"
#include "cli/pairing/remedies.hpp"
#include "cli/toolchain/fetch.hpp"
#include "tests/unit/machines.hpp"

namespace cuext {
namespace {

class KnownTest : public PairingTest {
 protected:
  /// The id of what speaks against the pair when no trial can be made, with "?" if that is only a note.
  std::string against(const std::string& release, HostCompiler compiler, const Strings& traits = {},
                      int standard = 17) {
    compiler.traits = traits;
    const auto no_trial = [](const Toolkit&, const HostCompiler&, const Strings&) { return Trial{.made = false}; };
    const PairVerdict verdict = judge_pair(machine, make_nvcc(release, kFound, 0), compiler, standard, {}, no_trial);
    return verdict.obstacle ? verdict.obstacle->id : verdict.notes.empty() ? "" : verdict.notes[0].id + "?";
  }

  static HostCompiler with_glibc(const std::string& version) {
    HostCompiler compiler = make_gcc("12.2");
    compiler.glibc = Version::parse(version);
    return compiler;
  }
};

TEST_F(KnownTest, TheChronoDefectCountsOnlyUnderNvcc11AndFromGcc10_3) {
  EXPECT_EQ(against("11.2", make_gcc("10.3"), {"gcc-100102"}), "gcc-chrono-ice");
  EXPECT_EQ(against("11.6", make_gcc("11.1"), {"gcc-100102"}), "gcc-chrono-ice");
  EXPECT_EQ(against("11.8", make_gcc("10.3"), {"gcc-100102"}), "");
  EXPECT_EQ(against("11.2", make_gcc("10.3")), "");
  EXPECT_EQ(against("11.2", make_gcc("9.5"), {"gcc-100102"}), "");
  EXPECT_EQ(against("12.0", make_gcc("10.3"), {"gcc-100102"}), "");
}

TEST_F(KnownTest, RowsOnTheStandardLibrary) {
  EXPECT_EQ(against("11.5.119", make_gcc("11.4"), {"function-nothrow-init"}), "gcc-std-function-pack");
  EXPECT_EQ(against("11.6.124", make_gcc("11.4"), {"function-nothrow-init"}), "");
  EXPECT_EQ(against("11.5.119", make_gcc("11.2")), "");
  EXPECT_EQ(against("12.3", make_gcc("13.2")), "host-compiler-too-new");
  EXPECT_EQ(against("13.4", make_gcc("16.1"), {}, 20), "host-compiler-too-new");
}

TEST_F(KnownTest, RowsOnGlibc) {
  EXPECT_EQ(against("12.9", with_glibc("2.40")), "");
  EXPECT_EQ(against("12.9", with_glibc("2.41")), "glibc-too-new");
  EXPECT_EQ(against("13.0", with_glibc("2.41")), "");
  EXPECT_EQ(against("13.1", with_glibc("2.42")), "glibc-too-new");
  EXPECT_EQ(against("12.4", with_glibc("2.39")), "");
  machine.host.processor = "aarch64";
  EXPECT_EQ(against("12.4", with_glibc("2.39")), "glibc-too-new");
}

TEST_F(KnownTest, RowsOnTorchsHeaders) {
  EXPECT_EQ(against("12.1", make_gcc("12.2")), "");
  machine.torch->traits = {"pybind11-cast-operator", "boxing-ivalue-to", "list-typename-decltype"};
  EXPECT_EQ(against("12.1", make_gcc("12.2")), "pybind11-cast-gcc12");
  EXPECT_EQ(against("12.1", make_gcc("11.4")), "");
  EXPECT_EQ(against("12.4", make_gcc("13.2")), "nvcc-header-defect");
  EXPECT_EQ(against("12.6", make_gcc("13.2")), "");
  EXPECT_EQ(against("13.3", make_gcc("13.2")), "cxx-standard-too-old");
  EXPECT_EQ(against("13.3", make_gcc("13.2"), {}, 20), "");
  EXPECT_EQ(against("13.4", make_gcc("13.2"), {}, 23), "nvcc-header-defect?");
  EXPECT_EQ(against("13.3", {.family = "clang", .version = {14}}, {}, 20), "nvcc-header-defect");
  machine.inherited_nvcc_flags = {"-std=c++20"};
  EXPECT_EQ(against("13.3", make_gcc("13.2")), "");
  machine.torch->pybind11 = {2, 6, 2};
  EXPECT_EQ(against("11.7", make_gcc("9.4")), "nvcc-header-defect?");
  machine.torch->pybind11 = {3, 0, 2};
  EXPECT_EQ(against("13.0", make_gcc("14.2")), "nvcc-header-defect?");
}

TEST_F(KnownTest, APassingTrialOverrulesARowThatItWouldShow) {
  machine.compilers = {with_glibc("2.42")};
  EXPECT_EQ(outcome(choose()), (Strings{"12.4", "12.2"}));
}

TEST_F(KnownTest, AVetoMovesTheChoiceAndEveryLoserHasAReason) {
  machine.torch->traits = {"boxing-ivalue-to"};
  machine.compilers = {make_gcc("13.2"), make_gcc("12.2"), make_gcc("11.4"), make_gcc("14.1")};
  machine.toolkits = {make_nvcc("12.4"), make_nvcc("12.8"), make_nvcc("11.8")};
  const Verdict verdict = choose();
  EXPECT_EQ(outcome(verdict), (Strings{"12.4", "12.2"}));
  Strings ids;
  for (const PassedOver& loser : verdict.passed_over) ids.push_back(loser.id);
  EXPECT_EQ(ids, (Strings{"nvcc-header-defect", "", "host-compiler-too-new", "", "cuda-torch-mismatch"}));
}

TEST_F(KnownTest, ToolkitsThatNoCompilerCanSave) {
  machine.toolkits[0].headers = {12, 1};
  EXPECT_EQ(outcome(choose()), (Strings{"12.4", "12.2", "cuda-toolkit-mixed"}));
  machine.toolkits[0].newest_standard = 14;
  EXPECT_EQ(outcome(choose()), Strings{"cuda-toolkit-too-old!"});
  machine.torch->cuda = "13.0";
  machine.toolkits = {make_nvcc("13.1")};
  machine.toolkits[0].headers = {13, 0};
  machine.compilers.push_back(make_gcc("11.4"));
  int trials = 0;
  const auto failing = [&](const Toolkit&, const HostCompiler&, const Strings&) {
    return Trial{++trials < 0, "error: x"};
  };
  EXPECT_EQ(outcome(choose_pairing(machine, std::nullopt, failing)), Strings{"cuda-toolkit-mixed!"});
  EXPECT_EQ(trials, 1);
}

TEST_F(KnownTest, PtxNeedsADriverAsNewAsTheToolkit) {
  machine.driver = {"535.54", "12.2", {{"a", 90}}, ""};
  EXPECT_EQ(check_gpus(machine, *choose(Setting{"8.0+PTX", kNamed}).pairing).at(0).id, "ptx-too-new");
  EXPECT_TRUE(check_gpus(machine, *choose().pairing).empty());
  machine.driver.cuda = "12.4";
  EXPECT_TRUE(check_gpus(machine, *choose(Setting{"8.0+PTX", kNamed}).pairing).empty());
}

TEST_F(KnownTest, TheGccToFetchAvoidsKnownDefects) {
  EXPECT_EQ(gcc_to_fetch(machine, make_nvcc("12.1", kFound, 12)), 12);
  EXPECT_EQ(gcc_to_fetch(machine, make_nvcc("11.5.119", kFound, 11)), 10);
  EXPECT_EQ(gcc_to_fetch(machine, make_nvcc("10.2", kFound, 8)), std::nullopt);
  EXPECT_EQ(gcc_to_fetch(machine, expected_toolkit({11, 7})), 11);
  EXPECT_EQ(gcc_to_fetch(machine, expected_toolkit({11, 3})), 10);
  machine.torch->traits = {"pybind11-cast-operator"};
  EXPECT_EQ(gcc_to_fetch(machine, make_nvcc("12.1", kFound, 12)), 11);
}

TEST_F(KnownTest, TorchsOwnTableCanRefuseWhatNvccAccepts) {
  machine.torch->gcc_bounds["12.8"] = {{{6}, {14}}};
  EXPECT_EQ(check_torch_bounds(*machine.torch, make_nvcc("12.8"), make_gcc("14.2"), false)->id,
            "host-compiler-too-new");
  EXPECT_FALSE(check_torch_bounds(*machine.torch, make_nvcc("12.8"), make_gcc("13.3"), false));
  EXPECT_FALSE(check_torch_bounds(*machine.torch, make_nvcc("12.9"), make_gcc("14.2"), false));
}

TEST_F(KnownTest, SomePackagesHarmOnlyAnOldTorch) {
  machine.python.packages = {{"numpy", "2.1.0"}, {"setuptools", "75.1.0"}};
  EXPECT_TRUE(check_packages(machine, {Breaks::kBuilds, Breaks::kPrograms}).empty());
  machine.torch->version = "2.1.2";
  EXPECT_EQ(check_packages(machine, {Breaks::kBuilds, Breaks::kPrograms}).size(), 2U);
  EXPECT_EQ(check_packages(machine, {Breaks::kBuilds}).at(0).id, "setuptools-too-new");
  machine.python.packages = {{"setuptools", "65.5.0"}};
  EXPECT_EQ(check_packages(machine, {Breaks::kPip}).at(0).id, "wheel-missing");
  machine.python.packages["wheel"] = "0.45";
  EXPECT_TRUE(check_packages(machine, {Breaks::kPip}).empty());
}

}  // namespace
}  // namespace cuext
