// The packages and sources that a set-up has taken on, and the one way to add to them.
#pragma once

#include "cli/environment/provision.hpp"

namespace cuext {

class Worklist {
 public:
  Worklist(SetupPlan& of_plan, const ProvisionHooks& with_hooks, Provisioned& into)
      : plan(of_plan), hooks(with_hooks), done(into) {}

  bool is_locked() const { return plan.request.locked.has_value(); }
  bool keeps_pins() const { return repository.request.as_pinned || is_locked(); }
  /// So that nothing is tried twice.
  bool first_time(const std::string& step) { return count_try(step) == 1; }
  int count_try(const std::string& step) { return ++tries_[step]; }
  void serve_jit() {
    if (first_time("jit")) hooks.serve_jit();
  }

  bool agreed(const std::string& what, const std::string& why);
  bool is_from_source(const std::string& name) const;
  void add(const Requirement& wanted);
  /// False if that changes nothing.
  bool add_import(const std::optional<UndeclaredImport>& import);
  PackagesRequest packages_request() const;
  std::vector<Requirement> limits() const;

  SetupPlan& plan;
  const ProvisionHooks& hooks;
  Provisioned& done;
  const Repository& repository = *plan.repository;
  Decisions& decisions = plan.decisions;
  const Pip& pip = *plan.pip;
  const Python& python = plan.environment.python;
  Installer installer{pip};
  bool has_new_packages = true;
  Strings fixed;  // the requirements that keep torch as it is
  Version cuda;   // torch's
  std::vector<Requirement> defects;
  std::vector<IndexOption> spare_indexes;
  struct Checkpoint {
    std::map<std::string, VersionChoice> limits;
    std::map<std::string, VersionChoice> relaxed;
    Distributions installed;
  };
  std::optional<Checkpoint> checkpoint;  // from when the main scripts last started

 private:
  /// By the user, or by an earlier run with another list.
  bool is_installed_from(const Requirement& wanted, const Distributions& installed) const;
  /// A known extension comes as a wheel only if its newest version that fits has one.
  bool needs_source(const Requirement& wanted) const;

  std::map<std::string, int> tries_;
};

}  // namespace cuext
