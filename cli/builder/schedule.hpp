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

/// One result for each order. Throws Stop with the first compile or link error.
std::vector<BuiltModule> build_modules(const std::vector<Order>& orders, const Machine& machine, int jobs);

/// Carries out the job in N.json, and writes N.result or N.failure beside it. Returns the exit status.
int run_job(const fs::path& file);

/// As many as the cores, MAX_JOBS and the memory allow.
int default_job_count();

}  // namespace cuext
