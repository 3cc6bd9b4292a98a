// What the user asked of a build, whatever is built and wherever it goes.
#pragma once

#include <chrono>

#include "cli/compile/choices.hpp"
#include "cli/findings/finding.hpp"
#include "cli/pairing/pairing.hpp"

namespace cuext {

struct BuildRequest {
  BuildChoices choices{};
  std::optional<int> jobs{};
  std::chrono::seconds setup_limit{60};
  bool is_for_debugging = false;
  bool keep_going = false;  // a project that fails does not stop the others
  bool may_fetch = false;   // build requirements
  bool may_fetch_libraries = false;

  /// `jobs`; else as many as the cores, MAX_JOBS and the free memory allow, if each takes `memory_per_job`.
  int job_count(const Host& host, std::uint64_t memory_per_job) const;
};

/// A project that was left out under --keep-going.
struct Failure {
  std::string source;
  Finding finding;
};
using Failures = std::vector<Failure>;

/// A request, and the tools that serve it.
struct BuildContext {
  const BuildRequest& request;
  const Machine& machine;
  const Pairing& pairing;
};

}  // namespace cuext
