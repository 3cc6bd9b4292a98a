#include "cli/environment/base_environment.hpp"

#include <set>

#include "cli/environment/distributions.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/git.hpp"
#include "cli/targets/submodules.hpp"
#include "probes/platform/files.hpp"

namespace cuext {
namespace {

[[noreturn]] void refuse_torch(const Outcome& outcome) {
  const Finding failure = install_failure("torch can't be installed", outcome.output);
  throw Stop(
      failure.id == "disk-space-low"
          ? failure
          : failure.with_fix("Check the network and the index, or name an environment that has torch with --python."));
}

bool has_torch(const std::string& index, const Pip& pip) {
  try {
    return !pip.releases("torch", {"--index-url", index, "--retries=2"}).empty();
  } catch (const Stop&) {
    return false;
  }
}

}  // namespace

Findings fetch_submodules(SetupPlan& plan) {
  Findings failures;
  std::set<fs::path> tried;
  for (bool has_fetched = true; std::exchange(has_fetched, false);) {
    for (const EmptySubmodule& each : plan.repository->submodules) {
      if (!tried.insert(each.folder).second) continue;
      try {
        if (!each.has_git) throw Stop(submodule_finding({each}, Severity::kError));
        fetch_submodule(each);
        has_fetched = true;
      } catch (const Stop& stop) {
        failures.push_back(stop.finding);
      }
    }
    if (has_fetched) plan.read_again();
  }
  return failures;
}

InstallerMark::InstallerMark(const Python& python) : file_(python.prefix / kUnfinishedMark) {
  was_killed = is_file(file_);
  if (was_killed) {
    forget_unfinished(python, fs::last_write_time(file_));
  } else {
    write_file(file_, "");
  }
}

Requirement torchaudio_for(const Distributions& installed) {
  const std::string specifier = "<=" + split(installed.at("torch").version, "+").at(0);
  return {.text = "torchaudio" + specifier, .name = "torchaudio", .specifier = specifier};
}

Strings provide_torch(SetupPlan& plan, const Installer& installer, const Strings& options, const Agrees& agrees) {
  Distributions installed = installed_distributions(plan.environment.python);
  if (!plan.replaced_torch.empty() && !agrees(plan.replaced_torch, "")) return {};
  const bool needs_index = !plan.torch_index.empty() && (plan.torch || !installed.contains("torchvision"));
  bool has_own_index = needs_index && agrees(redacted(plan.torch_index), kForTorch);
  if (plan.torch_on_pypi && has_own_index && !has_torch(plan.torch_index, *plan.pip)) {
    progress(fmt::format("{} does not answer", redacted(plan.torch_index)));
    has_own_index = false;
  }
  if (plan.torch && needs_index && !has_own_index) {
    if (!plan.torch_on_pypi) return {};
    plan.take_torch(*plan.torch_on_pypi);
  }
  // Any package may depend on torchvision, and the usual index has one for another CUDA.
  Strings companions;
  for (const char* name : {"torchvision", "torchaudio"}) {
    const bool is_wanted = find_requirement(plan.repository->declarations.wanted, name) != nullptr;
    if (installed.contains(name) ? plan.torch.has_value()
                                 : has_own_index && (is_wanted || name == std::string("torchvision")))
      companions.emplace_back(name);
  }
  if (plan.torch || !companions.empty()) {
    const std::string torch = plan.torch ? plan.torch->requirement : "torch==" + installed.at("torch").version;
    InstallRequest request{{torch}, {}, has_own_index ? Strings{"--index-url", plan.torch_index} : options, {":all:"}};
    append(request.requirements, companions);
    progress(fmt::format("installing {} with {}", join(request.requirements, ", "), installer.name()));
    if (plan.torch && installed.contains("torch")) {
      // Another build of one version would pass for it. Nothing is removed before the new one is known to be there.
      InstallRequest trial = request;
      trial.is_dry_run = trial.reinstall = true;
      if (const Outcome outcome = installer.install(trial); !outcome.ok()) refuse_torch(outcome);
      Strings old = {"torch"};
      std::ranges::copy_if(companions, std::back_inserter(old),
                           [&](const std::string& name) { return installed.contains(name); });
      installer.uninstall(old);
    }
    if (const Outcome outcome = installer.install(request); !outcome.ok()) refuse_torch(outcome);
    installed = installed_distributions(plan.environment.python);
    if (has(companions, "torchaudio") && installed.contains("torch")) {
      request.requirements = {"torch==" + installed.at("torch").version, torchaudio_for(installed).text};
      if (installer.install(request).ok()) installed = installed_distributions(plan.environment.python);
    }
  }
  if (!installed.contains("torch")) {
    throw Stop(error("torch-broken", "no installer knows this torch, so a requirement could replace it")
                   .with_fix("Install it with pip, or use another environment."));
  }
  Strings fixed;
  for (const char* name : {"torch", "torchvision", "torchaudio"}) {
    const bool stays = name == std::string("torch") || has_own_index || !plan.torch;
    if (stays && installed.contains(name)) fixed.push_back(fmt::format("{}=={}", name, installed.at(name).version));
  }
  return fixed;
}

}  // namespace cuext
