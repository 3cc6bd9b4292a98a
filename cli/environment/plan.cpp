#include "cli/environment/plan.hpp"

#include "cli/environment/distributions.hpp"
#include "cli/environment/published_wheels.hpp"
#include "cli/environment/relaxation.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/requirements_file.hpp"
#include "probes/platform/files.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// PyTorch's indexes, and pages of wheels for one torch. They would bring back what does not fit this one.
bool is_tied_to_torch(const IndexOption& index, bool as_pinned) {
  static const Pattern of_pytorch(R"(download\.pytorch\.org|/pytorch-wheels/|/whl/cu\d+)");
  static const Pattern for_one_torch(R"(torch[-_]?\d|pyt\d\d)");
  return of_pytorch.is_in(index.value) || (!as_pinned && for_one_torch.is_in(index.value));
}

std::string without_label(const std::string& specifier) {
  Strings clauses = split(specifier, ",");
  for (std::string& clause : clauses) clause = clause.substr(0, clause.find('+'));
  return join(clauses, ",");
}

/// The lock stands in for all that the repository declares.
void apply_lock(const LockedEnvironment& locked, Repository& repository, const Pip& pip) {
  RequirementsReader reader(repository.request.root);
  for (const Strings* lines : {&locked.indexes, &locked.packages, &locked.sources}) {
    for (const std::string& line : *lines) reader.read_line(line, "cuext.lock", repository.request.root);
  }
  parse_requirements(reader.found.wanted, pip);
  Declarations& declarations = repository.declarations;
  static_cast<Requirements&>(declarations) = reader.found;
  declarations.python = locked.python;
  declarations.cuda = locked.torch_cuda;
  declarations.unknown_to_pip.clear();
  repository.instructions.required.indexes.clear();
  repository.undeclared.clear();
}

}  // namespace

bool needs_yes(const Requirement& requirement) {
  return requirement.source != Requirement::Source::kDeclared && !requirement.url.starts_with('/');
}

bool needs_yes(const IndexOption& index) { return is_url(index.value); }

const Requirement* find_requirement(const std::vector<Requirement>& list, const std::string& name) {
  const auto found = std::ranges::find_if(list, [&](const Requirement& each) { return each.name == name; });
  return found == list.end() ? nullptr : &*found;
}

SetupPlan::SetupPlan(SetupRequest asked) : request(std::move(asked)) {
  EnvironmentRequest wanted{request.repository.root, request.tools.python};
  environment = find_environment(wanted);
  read_again();
  const fs::path reader = environment.python.executable;
  choose_python(environment, wanted, repository->declarations.python, request.repository.as_pinned || request.locked);
  if (environment.python.executable != reader) read_again();
  if (!environment.is_new) decisions = Decisions::load(environment.prefix);
  plan_torch();
}

void SetupPlan::read_again() {
  if (!pip || pip->python().executable != environment.python.executable) pip.emplace(environment.python);
  repository.emplace(request.repository, *pip);
  if (request.locked) apply_lock(*request.locked, *repository, *pip);
}

void SetupPlan::plan_torch() {
  const bool is_exact = request.repository.as_pinned || request.locked;
  const Requirement* pin = find_requirement(repository->declarations.wanted, "torch");
  TorchWish wish{pin != nullptr ? without_label(pin->specifier) : "", Version::parse(repository->declarations.cuda),
                 is_exact};
  const Strings label = Pattern(R"(\+cu(\d+)(\d))").groups(pin != nullptr ? pin->specifier : "");
  if (!label.empty()) wish.cuda = Version::parse(join(label, "."));

  ToolRequest tools = request.tools;
  tools.python = Setting{environment.python.executable, {}};
  Machine machine = probe_runtime(tools);
  for (const Arch& arch :
       request.archs&& machine.driver.gpus.empty() ? target_gpus(request.archs, machine.driver) : Archs{})
    machine.driver.gpus.push_back({"GPU that was named", arch.capability});
  if (machine.torch && (!environment.is_new || environment.shares_system)) {
    std::string fault = torch_fault(machine);
    const std::string& version = machine.torch->version;
    if (fault.empty() && is_exact && pip->matching(wish.specifier, {version}).empty())
      fault = "it is not the pinned one";
    if (fault.empty()) {
      kept_torch = version;
      const bool has_label = Pattern(R"(^[\d.]+\+cu\d+$)").is_in(version) && !machine.torch->from_conda;
      if (has_label)
        torch_index = cuext::torch_index(Version::parse(Version::parse(version).release()),
                                         Version::parse(machine.torch->cuda), machine);
      return;
    }
    if (!environment.is_new) replaced_torch = fmt::format("replace torch {}, as {}", version, fault);
    environment.shares_system = false;
  }
  probe_tools(machine, tools);
  const std::string& python = environment.to_fetch.empty() ? environment.python.version : environment.to_fetch;
  take_torch(choose_torch(wish, Version::parse(python), machine, *pip));
  wish.only_pypi = true;
  try {
    if (!torch_index.empty() && !request.locked)
      torch_on_pypi = choose_torch(wish, Version::parse(python), machine, *pip);
  } catch (const Stop&) {  // PyPI has none for this machine
  }
}

void SetupPlan::take_torch(const TorchChoice& choice) {
  torch = choice;
  torch_index = choice.index;
  const Requirement* pin = find_requirement(repository->declarations.wanted, "torch");
  if (pin != nullptr && !torch->why_not_pinned.empty()) decisions.relaxed[pin->shown()] = {"", torch->why_not_pinned};
}

std::vector<IndexOption> SetupPlan::indexes(bool spare) const {
  std::vector<IndexOption> found = spare ? repository->instructions.required.indexes : repository->declarations.indexes;
  std::erase_if(found, [&](const IndexOption& each) {
    return !request.locked &&
           (is_tied_to_torch(each, request.repository.as_pinned) || contains(each.value, "://pypi.org/"));
  });
  for (IndexOption& each : found) {
    if (spare && each.flag == "--index-url") each.flag = "--extra-index-url";
  }
  return found;
}

std::vector<PlanStep> SetupPlan::steps() const {
  using Kind = PlanStep::Kind;
  const fs::path& root = request.repository.root;
  const auto inside = [&](const fs::path& path) { return place_of(path, 0, root); };
  const std::string& version = environment.to_fetch.empty() ? environment.python.version : environment.to_fetch;
  std::vector<PlanStep> all = {{Kind::kEnvironment, environment.prefix,
                                fmt::format("{}Python {}{}", environment.is_new ? "new, with " : "", version,
                                            environment.to_fetch.empty() ? "" : ", to be fetched"),
                                false, !environment.is_new}};
  if (!replaced_torch.empty()) all.push_back({Kind::kTorch, replaced_torch, "", true});
  const Requirement* pin = find_requirement(repository->declarations.wanted, "torch");
  if (torch) {
    all.push_back(
        {Kind::kTorch, fmt::format("{} for CUDA {}", torch->build.release.release(), torch->build.cuda.release()),
         torch->why_not_pinned.empty() ? "" : fmt::format("not {}, as {}", pin->shown(), torch->why_not_pinned)});
  } else {
    all.push_back({Kind::kTorch, kept_torch, "kept", false, true});
  }
  const Distributions installed = environment.is_new ? Distributions{} : installed_distributions(environment.python);
  if (!torch_index.empty() && (torch || !installed.contains("torchvision")))
    all.push_back({Kind::kIndex, redacted(torch_index), kForTorch, true});
  for (const bool spare : {false, true}) {
    for (const IndexOption& each : indexes(spare)) {
      if (needs_yes(each)) all.push_back({Kind::kIndex, redacted(each.value), each.place, true});
    }
  }
  for (const EmptySubmodule& each : repository->submodules) all.push_back({Kind::kSubmodule, inside(each.folder)});

  std::vector<Requirement> wanted = repository->declarations.wanted;
  for (Requirement& each : wanted) each.specifier = specifier_of(each, decisions);
  const std::vector<bool> are_met = are_installed(wanted, installed, *pip);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Requirement& each = repository->declarations.wanted[i];
    if (comes_with_torch(each.name)) continue;
    const auto is_target = [&](const Target& target) { return target.folder == each.url; };
    const auto is_submodule = [&](const EmptySubmodule& empty) { return is_within(each.url, empty.folder); };
    if (std::ranges::any_of(repository->extensions, is_target) ||
        std::ranges::any_of(repository->submodules, is_submodule))
      continue;
    all.push_back({Kind::kPackage, each.url.starts_with('/') ? inside(each.url) : each.shown(), each.place,
                   needs_yes(each), each.url.empty() ? are_met[i] : installed.contains(likely_name(each))});
  }
  Strings modules;
  for (const UndeclaredImport& each : repository->undeclared) modules.push_back(each.module);
  const Strings absent = environment.is_new ? modules : absent_modules(modules, environment.python);
  for (const UndeclaredImport& each : repository->undeclared) {
    if (!has(absent, each.module)) continue;
    all.push_back({each.is_needed ? Kind::kPackage : Kind::kLeftOut, each.shown(),
                   fmt::format("{} is imported at {}", each.module, each.place), each.is_needed});
  }
  Strings names;
  for (const Requirement& each : wanted) names.push_back(each.url.empty() ? each.name : "");
  for (const UndeclaredImport& each : repository->undeclared)
    names.push_back(!each.is_needed ? "" : each.on_index.empty() ? each.sources.at(0).name : each.on_index);
  for (const std::string& name : request.locked ? Strings{} : names) {
    const std::string site = installed.contains(name) ? "" : wheel_site(name);
    if (!site.empty() && std::ranges::find(all, site, &PlanStep::what) == all.end())
      all.push_back({Kind::kIndex, site, "it has wheels of " + name, true});
  }
  for (const Target& each : repository->extensions) all.push_back({Kind::kExtension, inside(each.folder)});
  for (const ScriptImports& each : repository->scripts) all.push_back({Kind::kScript, inside(each.script)});
  for (PlanStep& step : all) step.needs_yes = step.needs_yes && !step.is_done && !has(decisions.agreed, step.what);
  return all;
}

}  // namespace cuext
