// Running the jobs that the cache can't answer, on one pool, through CMake and Ninja.
#pragma once

#include "cli/builder/jobs.hpp"
#include "probes/toolchain/machine.hpp"

namespace cuext {

/// The hidden command with which Ninja has cuext carry out one job.
constexpr const char* kJobCommand = "internal-job";

struct Order {
  ModuleJob job;
  fs::path folder;  // the user's own, for messages
};

/// One result for each order. `nearly_done` is called, perhaps often, once a single compile is left.
/// Throws Stop with the first compile or link error.
std::vector<BuiltModule> build_modules(const std::vector<Order>& orders, const Machine& machine, int jobs,
                                       const std::function<void()>& nearly_done);

/// Carries out the job in N.json, and writes N.result or N.failure beside it. Returns the exit status.
int run_job(const fs::path& file);

/// As many as the cores, MAX_JOBS and the free memory allow, if each takes `memory_per_job`.
int default_job_count(const Host& host, std::uint64_t memory_per_job);

}  // namespace cuext
