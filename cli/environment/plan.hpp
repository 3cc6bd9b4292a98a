// What `setup` is going to do. Making a plan changes nothing, and runs none of the repository's code.
#pragma once

#include "cli/build/lock_environment.hpp"
#include "cli/environment/decisions.hpp"
#include "cli/environment/plan_step.hpp"
#include "cli/environment/repository.hpp"
#include "cli/environment/torch_choice.hpp"
#include "cli/environment/virtual_environment.hpp"
#include "cli/pairing/arch_request.hpp"

namespace cuext {

struct SetupRequest {
  RepositoryRequest repository;
  ToolRequest tools;
  std::optional<ArchRequest> archs{};
  std::optional<LockedEnvironment> locked{};
};

/// Whether the user agrees to a step that needs a yes.
using Agrees = std::function<bool(const std::string& what, const std::string& why)>;
constexpr const char* kForTorch = "for this build of torch";

class SetupPlan {
 public:
  /// Throws Stop or BadInput.
  explicit SetupPlan(SetupRequest asked);

  /// After the environment or a submodule has arrived.
  void read_again();

  std::vector<PlanStep> steps() const;

  void take_torch(const TorchChoice& choice);

  /// For an installer: those of the requirement files, or with `spare` those of the instructions.
  std::vector<IndexOption> indexes(bool spare) const;

  SetupRequest request;
  ChosenEnvironment environment;
  std::optional<Pip> pip;
  std::optional<Repository> repository;
  Decisions decisions;
  std::optional<TorchChoice> torch;          // if one is to be installed
  std::optional<TorchChoice> torch_on_pypi;  // to take instead, if its index can't be used
  std::string kept_torch;                    // with none, the version of that which is there
  std::string torch_index;                   // from which its companions must come; empty for the usual one
  std::string replaced_torch;                // the step that replaces one which is there

 private:
  void plan_torch();
};

/// False for what the user has agreed to by running the command.
bool needs_yes(const Requirement& requirement);
bool needs_yes(const IndexOption& index);

/// The first that names `name`; null if none does.
const Requirement* find_requirement(const std::vector<Requirement>& list, const std::string& name);

}  // namespace cuext
