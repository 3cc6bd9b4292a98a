#include <gtest/gtest.h>

#include "cli/build/plan.hpp"
#include "cli/build/time_left.hpp"
#include "cli/compile/bindings.hpp"
#include "cli/compile/compile.hpp"
#include "cli/compile/host_only.hpp"
#include "cli/compile/job_context.hpp"
#include "cli/compile/nvcc.hpp"
#include "cli/compile/nvcc_steps.hpp"
#include "cli/launcher/compiler_call.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/trim.hpp"
#include "tests/unit/folder.hpp"

namespace cuext {
namespace {

/// Shortened from nvcc 13's. The end-to-end tests run the real steps.
constexpr const char* kDryrun =
    "#$ PATH=/cuda/bin:/usr/bin\n"
    "#$ g++ -E -x c++ a.cu -o \"/k/a.cpp4.ii\"\n"
    "#$ cudafe++ --gen_module_id_file --module_id_file_name \"/k/a.module_id\" \"/k/a.cpp4.ii\"\n"
    "#$ g++ -E -x c++ a.cu -o \"/k/a.cpp1.ii\"\n"
    "#$ \"$CICC_PATH/cicc\" --module_id_file_name \"/k/a.module_id\" \"/k/a.cpp1.ii\" -o \"/k/a.ptx\"\n"
    "#$ fatbinary \"--image3=kind=ptx,sm=90,file=/k/a.ptx\"\n"
    "#$ g++ -c -x c++ \"/k/a.cudafe1.cpp\" -o a.o\n";

TEST(NvccSteps, TheFrontEndsDoNotWaitForEachOther) {
  const NvccSteps plan = parse_steps(kDryrun, "/k", "/d").value();
  std::vector<std::vector<size_t>> after;
  for (const NvccStep& step : plan.steps) after.push_back(step.after);
  EXPECT_EQ(after, (std::vector<std::vector<size_t>>{{}, {0}, {}, {2}, {3}, {0, 1, 2, 3, 4}}));
  EXPECT_FALSE(contains(plan.steps[1].command, "--gen_module_id_file"));
  EXPECT_TRUE(plan.steps[2].command.ends_with("-MD -MF /d/2.d"));
  EXPECT_EQ(plan.env.at("PATH"), "/cuda/bin:/usr/bin");
}

TEST(NvccSteps, AStepOfAnUnknownKindLeavesAllToNvcc) {
  EXPECT_FALSE(parse_steps(replace_all(kDryrun, "fatbinary", "newtool"), "/k", "/d"));
  EXPECT_FALSE(parse_steps(std::string(kDryrun) + "#$ ptxas\n", "/k", "/d"));
  EXPECT_FALSE(parse_steps("", "/k", "/d"));
}

TEST(TimeLeft, GoesByHowFarOffTheEndedCompilesWere) {
  std::vector<CompileTime> compiles(22, {10, {}});
  compiles[0].actual = 30;
  EXPECT_EQ(time_left(compiles, 2, 30), "");
  compiles[1].actual = 30;
  EXPECT_EQ(time_left(compiles, 2, 30), "about 5 min left");
  EXPECT_EQ(time_left(compiles, 2, 320), "");
  compiles[2].expected = 2410;  // no number of jobs shortens the longest
  EXPECT_EQ(time_left(compiles, 16, 30), "about 2.0 h left");
}

std::optional<CompileJob> on_host(const std::string& source, const Strings& flags = {}) {
  const Folder folder({{"a.cu", source}, {"device.h", "__device__ int f();"}});
  CompileJob job;
  job.source = "a.cu";
  job.project = folder.path();
  job.host_compiler = "g++";
  job.flags = flags;
  return as_host_job(job, scan_job(job));
}

TEST(HostOnly, KeepsWithNvccWhateverMayHoldDeviceCodeOrMeanSomethingElse) {
  EXPECT_TRUE(on_host("#include <torch/extension.h>\n#include <vector>\n// __global__\nstd::min(a, b);"));
  for (const char* source :
       {"k<<<1, 1>>>();", "#include \"device.h\"", "#include <thrust/sort.h>", "#include NAME",
        "#include <ATen/cuda/Atomic.cuh>", "#ifdef __CUDACC__", "using namespace std; min(a, b);"}) {
    EXPECT_FALSE(on_host(source)) << source;
  }
  EXPECT_FALSE(on_host("", {"--default-stream", "per-thread"}));
}

TEST(HostOnly, PassesOnWhatNvccWould) {
  const Strings flags =
      on_host("", {"-DA=1", "-Xcompiler", "-fPIC,-fopenmp", "-arch=sm_90", "--use_fast_math", "-O2"})->flags;
  EXPECT_TRUE(join(flags, " ").ends_with("stdlib.h -DA=1 -fPIC -fopenmp -O2"));
}

/// The flags that a C++ source would be compiled with.
Strings flags_for(const std::string& source, const Strings& flags) {
  SourceNames names;
  scan_text(source, names);
  names.foreign = names.includes;
  CompileJob job;
  job.flags = flags;
  return as_bindings_job(job, names).value_or(job).flags;
}

TEST(Bindings, GetLessOptimisationOnlyIfNothingComputes) {
  const std::string binding = "#include <torch/extension.h>\nPYBIND11_MODULE(a, m) { m.def(\"f\", &f); }  // for f\n";
  EXPECT_EQ(flags_for(binding, {"-O3", "-g", "-DA", "-O2"}), (Strings{"-O1", "-g1", "-DA", "-O1"}));
  const Strings usual = {"-O3", "-g"};
  EXPECT_EQ(flags_for("int f() { return 1; }", usual), usual);
  for (const char* more : {"void f() { for (;;) {} }", "std::sort(a, b);", "#include <Eigen/Core>", "py::vectorize(f)"})
    EXPECT_EQ(flags_for(binding + more, usual), usual) << more;
  for (const Strings& flags : {Strings{"-O3", "-g", "-O0"}, {"-O2", "-Ofast"}, {"-O3", "-march=native"}, {"-g"}})
    EXPECT_EQ(flags_for(binding, flags), flags);
}

TEST(CompilerCall, TakesOverOnlyThePlainCompileOfOneFile) {
  const CompilerCall call = parse_compiler_call({"--generate-dependencies-with-compile", "--dependency-output", "a.d",
                                                 "-I", "x", "-Iy", "-c", "-c", "a.cu", "-o", "a.o", "-Xcompiler", "-c"},
                                                true);
  EXPECT_TRUE(call.is_plain_compile);
  EXPECT_EQ(call.include_dirs, (Strings{"x", "y"}));
  EXPECT_EQ(call.flags, (Strings{"-Xcompiler", "-c"}));
  EXPECT_EQ(call.depfile, "a.d");
  for (const char* extra : {"-E", "b.cpp", "--coverage", "@more"}) {
    EXPECT_FALSE(parse_compiler_call({"-c", "a.cpp", "-o", "a.o", extra}, false).is_plain_compile) << extra;
  }
  EXPECT_FALSE(parse_compiler_call({"-c", "a.cpp", "-o", "a.o"}, true).is_plain_compile);  // nvcc takes it for C++
}

TEST(Plan, PythonsHeadersAreTheEnvironmentsUnderEitherName) {
  const Folder folder({{"disk/env/include/Python.h", ""}, {"own/a.h", ""}});
  fs::create_directory_symlink(folder / "disk", folder / "home");
  CompileJob job;
  job.include_dirs = {folder / "own", folder / "disk/env/include"};
  place_job(job, {folder / "home/env/include"}, {.root = "/cuda", .include_dir = "/cuda/include"}, {});
  EXPECT_EQ(job.environment_dirs, Strings{folder / "disk/env/include"});
  EXPECT_EQ(job.scanned_dirs, Strings{folder / "own"});
}

TEST(Plan, TheFoldersInNvccPrependFlagsComeFirst) {
  const std::optional<std::string> before = env_var_if_set("NVCC_PREPEND_FLAGS");
  set_env_var("NVCC_PREPEND_FLAGS", "-I/a -DX=1 -I '/b c' --include-path=/d,/shared -Xcompiler -I/host");
  EXPECT_EQ(nvcc::with_prepended_folders({"own", "/shared"}), (Strings{"/a", "/b c", "/d", "/shared", "own"}));
  set_env_var("NVCC_PREPEND_FLAGS", before);
}

TEST(Slots, AHeavyCompileTakesSeveralAndSpareOnesAreNeverOverdrawn) {
  const Folder folder;
  const Slots slots{folder.path(), 3};
  Slots::Held heavy = slots.take(2);
  EXPECT_TRUE(slots.spare(2).empty());
  EXPECT_EQ(slots.spare(1).size(), 1);
  heavy.clear();
  EXPECT_EQ(slots.take(5).size(), 3);
}

TEST(TempFolders, ThoseOfAnotherHostAreSweptOnlyAfterDays) {
  const Folder folder;
  const auto left_behind = [&](const std::string& name, int hours) {
    fs::create_directory(folder / name);
    fs::last_write_time(folder / name, fs::file_time_type::clock::now() - std::chrono::hours(hours));
    return folder / name;
  };
  const std::string own = TempFolder(folder.path()).path().filename();
  const std::vector<fs::path> folders = {left_behind(own, 1), left_behind("cuext-000000.0000000000001", 1),
                                         left_behind("cuext-000000.0000000000002", 50)};
  const TempFolder sweeping(folder.path());
  EXPECT_FALSE(is_folder(folders[0]));
  EXPECT_TRUE(is_folder(folders[1]));
  EXPECT_FALSE(is_folder(folders[2]));
}

TEST(Sizes, AreReadWithOrWithoutAUnit) {
  EXPECT_EQ(parse_size("1.5GiB"), 3U << 29);
  EXPECT_EQ(parse_size("500 m"), 500U << 20);
  EXPECT_EQ(parse_size("12"), 12);
  for (const char* text : {"", "G", "-1G", "1X", "1..2", "."}) EXPECT_FALSE(parse_size(text)) << text;
}

}  // namespace
}  // namespace cuext
