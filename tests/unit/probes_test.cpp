#include <gtest/gtest.h>

#include "cli/toolchain/exports.hpp"
#include "probes/machine/saved.hpp"
#include "probes/platform/resources.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/source/source_uses.hpp"
#include "tests/unit/folder.hpp"

namespace cuext {
namespace {

TEST(Version, Ranges) {
  EXPECT_TRUE(VersionRange::parse(">=11.5 <11.6.112").holds(Version::parse("11.6.55")));
  EXPECT_FALSE(VersionRange::parse(">=11.5 <11.6.112").holds(Version::parse("11.6.112")));
  EXPECT_TRUE(VersionRange::parse("").holds(Version{}));
  EXPECT_THROW(VersionRange::parse("11"), std::logic_error);
  EXPECT_THROW(VersionRange::parse("<=11"), std::logic_error);
  EXPECT_FALSE(VersionRange::parse("<12").holds(Version{}));
}

TEST(ControlGroups, TheTightestLimitAboveAJobCounts) {
  const Folder v2({{"proc/self/cgroup", "0::/slurm/job/step\n"},
                   {"proc/meminfo", "MemAvailable: 9000 kB\n"},
                   {"sys/fs/cgroup/slurm/job/memory.max", "4096\n"},
                   {"sys/fs/cgroup/slurm/job/cpu.max", "50000 100000\n"},
                   {"sys/fs/cgroup/slurm/job/step/memory.max", "max\n"}});
  EXPECT_EQ(usable_memory(v2.path()), 4096U);
  EXPECT_EQ(usable_cores(v2.path()), 1);
  const Folder v1({{"proc/self/cgroup", "5:memory:/job\n3:cpu,cpuacct:/job\n1:pids:/other\n"},
                   {"proc/meminfo", "MemAvailable: 9000 kB\n"},
                   {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n"},
                   {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8192\n"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                   {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000\n"},
                   {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(usable_memory(v1.path()), 8192U);
  EXPECT_EQ(usable_cores(v1.path()), 1);
}

TEST(SavedFacts, LoseNamesAndNothingElse) {
  SavedFacts facts;
  facts.machine.host.distributions = {"ubuntu"};
  facts.machine.python.executable = "/data/ubuntu/env/bin/python";
  facts.machine.python.prefix = "/mnt/c/Users/Ana Lima/env";
  facts.machine.driver.problem = "gpu7.lab.example: ubuntu may not open it";
  facts.machine.cmake.path = "/opt/ubuntus/cmake";
  const Machine read =
      read_facts(write_facts(facts, {"/data/ubuntu", {"ubuntu"}, {"gpu7.lab.example", "gpu7"}})).machine;
  EXPECT_EQ(read.host.distributions, Strings{"ubuntu"});
  EXPECT_EQ(read.python.executable, "/home/USER/env/bin/python");
  EXPECT_EQ(read.python.prefix, "/mnt/c/Users/USER/env");
  EXPECT_EQ(read.driver.problem, "HOST: USER may not open it");
  EXPECT_EQ(read.cmake.path, "/opt/ubuntus/cmake");
}

TEST(SavedFacts, MayLackMembersAndHoldUnknownOnes) {
  const SavedFacts facts = read_facts(
      "\xef\xbb\xbf"
      R"({"kind": "cuext-facts", "schema": 1, "later": 1, "machine": {"driver": {"cuda": "12.2", "later": []}}})");
  EXPECT_EQ(facts.machine.driver.cuda, "12.2");
  EXPECT_FALSE(facts.machine.torch);
}

TEST(SavedFacts, OfTheFirstReleaseGetFieldsFromTheirMessages) {
  const SavedFacts old = read_facts(R"({"kind": "cuext-facts", "schema": 1,
    "trials": [{"result": {"output": "it gave no answer within 120 s"}}, {"result": {"output": "error"}}],
    "machine": {
      "driver": {"problem": "it gave no answer within 20 s"},
      "torch": {"problem": "it gave no answer within 120 s"},
      "python": {"problem": "it gave no answer within 20 s", "timed_out": false},
      "toolkits": [
        {"origin": {"kind": "environment", "label": "CUDA_HOME"},
         "problem": "that folder has CUDA's runtime library but no nvcc"},
        {"origin": {"kind": "found", "label": "module cuda/12.4"}, "problem": "it gave no answer within 20 s"}],
      "compilers": [{"origin": {"kind": "found", "label": "PATH"}, "problem": "it exited with 1"}]}})");
  for (const SavedFacts& facts : {old, read_facts(write_facts(old, {}))}) {
    const Machine& machine = facts.machine;
    EXPECT_TRUE(facts.trials.at(0).result.timed_out);
    EXPECT_FALSE(facts.trials.at(1).result.timed_out);
    EXPECT_TRUE(machine.driver.timed_out && machine.torch->timed_out);
    EXPECT_FALSE(machine.python.timed_out || machine.compilers.at(0).timed_out);
    const Toolkit& partial = machine.toolkits.at(0);
    const Toolkit& hung = machine.toolkits.at(1);
    EXPECT_TRUE(partial.lacks_nvcc && hung.timed_out && hung.origin.is_module);
    EXPECT_FALSE(hung.lacks_nvcc || partial.timed_out || partial.origin.is_module);
    EXPECT_EQ(partial.origin.variable, "CUDA_HOME");
    EXPECT_EQ(machine.compilers.at(0).origin.variable, "");
  }
}

TEST(SourceUses, TellAnIncludeGuardFromACondition) {
  const SourceUses uses = find_uses(
      "#ifndef GUARD\r\n#define GUARD\r\n#include <a.h>\r\n#ifdef OLD\r\n#include \"b.h\"\r\nold both\r\n#endif\r\n"
      "#define CHECK(x) \\\r\n  inside(#x)\r\nboth x.member\r\n#endif");
  EXPECT_FALSE(uses.includes.at("a.h").conditional);
  EXPECT_TRUE(uses.includes.at("b.h").conditional);
  EXPECT_TRUE(uses.macros.contains("CHECK"));
}

TEST(ExportScript, QuotesForEachShell) {
  const Environment changes = {{"A", "it's \\ $x"}, {"B", std::nullopt}, {"PATH", "/a b:/c"}};
  EXPECT_EQ(export_script(changes, "sh"), "export A='it'\\''s \\ $x';\nunset B;\nexport PATH='/a b:/c';\n");
  EXPECT_EQ(export_script(changes, "fish"), "set -gx A 'it\\'s \\\\ $x';\nset -e B;\nset -gx PATH '/a b' '/c';\n");
}

}  // namespace
}  // namespace cuext
