#include "cli/build/patch.hpp"

#include "cli/build/guessed_compiles.hpp"
#include "cli/build/parallel.hpp"
#include "cli/compile/compile.hpp"
#include "cli/compile/object_cache.hpp"
#include "cli/compile/std_includes.hpp"
#include "cli/repair/flag_repairs.hpp"
#include "probes/project/checkout.hpp"
#include "probes/project/jit_scripts.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/helper.hpp"

namespace cuext {
namespace {

/// By the module.
std::map<std::string, std::vector<CompileJob>> compiles_of(const Project& project, std::span<const ModulePlan> plans,
                                                           const BuildContext& context) {
  std::map<std::string, std::vector<CompileJob>> compiles;
  for (const ModulePlan& plan : plans) compiles[plan.job.name] = plan.job.units;
  for (const auto& [module, files] : plans.empty() ? project.backend->source_files(project) : ModuleFiles{})
    compiles[module] = guessed_compiles(project.stage, files, context);
  return compiles;
}

/// An earlier build knows best: it has seen the errors that call for a prelude.
std::vector<MissingInclude> missing_includes_of(const std::vector<CompileJob>& units, const BuildContext& context) {
  const auto find = [](const CompileJob& unit) {
    if (const std::optional<Compiled> compiled = find_compiled(unit)) return compiled->added_includes;
    return find_missing_includes(unit, scan_job(unit), make_scratch().path(), IncludeSearch::kAll);
  };
  std::vector<MissingInclude> missing;
  in_parallel(units, context.request.job_count(context.machine.host, kMemoryWithCoreHeaders), find,
              [&](const CompileJob& /*unit*/, auto& found) { append(missing, found.get()); });
  return missing;
}

/// Without the remark by which cuext_cython.py knows a staged file that it has ported.
std::string ported_cython(const fs::path& staged) {
  const std::string text = read_file(staged).value();
  return text.substr(0, text.rfind("\n# cuext has replaced"));
}

}  // namespace

void Patch::add_project(const Project& project, std::span<const ModulePlan> plans, const BuildContext& context,
                        Findings& findings) {
  const Stage& stage = project.stage;
  const Recipe& recipe = project.recipe;
  SourceRepairs repairs = project.repairs;
  if (plans.empty()) {
    findings.push_back(
        note("not-checked", fmt::format("{} has an external build, whose flags the patch leaves out", stage.original))
            .with_fix("Build it: the warnings say which flags to change."));
  }
  std::map<std::string, std::set<std::string>> preludes;
  for (const auto& [module, units] : compiles_of(project, plans, context)) {
    const std::vector<MissingInclude> missing = missing_includes_of(units, context);
    if (!missing.empty()) findings.push_back(missing_include_finding(module, missing));
    for (const MissingInclude& each : missing) {
      if (fs::path(each.file).is_absolute()) continue;
      Rewritten& after = repairs[each.file].after;
      if (after.text.empty()) after.text = read_file(stage.project / each.file).value_or("");
      (each.header.starts_with(kPortFolder) ? preludes[each.file] : after.includes).insert(each.header);
    }
  }
  for (const auto& [file, repair] : repairs) {
    if (repair.is_new || has(recipe.written, file)) continue;
    const fs::path real = real_path(stage.original / file);
    std::set<std::string> includes = repair.after.includes;
    repaired_[real] = add_includes(add_includes(repair.after.text, includes, false), preludes[file], false);
    includes.merge(preludes[file]);
    for (const auto& [header, text] : port_files(real, includes)) {
      if (!is_file(header)) repaired_[header] = text;
    }
  }
  Strings scripts = recipe.scripts;
  for (const fs::path file : project_files(stage.original, {".py"})) {
    if (calls_jit(file)) scripts.push_back(file);
  }
  for (const std::string& script : scripts) scripts_.emplace(real_path(stage.original / script), context.pairing);
  for (const fs::path file : recipe.renewed) {
    if (has(Strings{".pyx", ".pxd"}, file.extension()))
      repaired_[real_path(stage.original / file)] = ported_cython(stage.project / file);
  }
}

void Patch::add_python(const std::map<fs::path, std::string>& texts) {
  for (const auto& [file, text] : texts) repaired_[file] = text;
}

std::string Patch::text(const Python& python) const {
  std::map<fs::path, std::string> repaired = repaired_;
  for (const auto& [script, pairing] : scripts_) {
    const std::string text = repaired.contains(script) ? repaired.at(script) : read_file(script).value_or("");
    if (std::string after = repair_script(text, pairing); after != text) repaired[script] = std::move(after);
  }
  if (repaired.empty()) return {};
  const TempFolder scratch = make_scratch();
  Json files = Json::array();
  for (const auto& [file, text] : repaired) {
    const fs::path after = scratch.path() / std::to_string(files.size());
    write_file(after, text);
    files.push_back({{"name", file.lexically_relative(base_)}, {"before", file}, {"after", after}});
  }
  const fs::path patch = scratch.path() / "patch";
  const HelperReply reply = call_helper(
      {.python = python.executable, .script = "cuext_diff", .request = {{"files", files}, {"patch", patch}}});
  if (reply.answer != true) throw Stop(error("io-error", "can't write the patch", {reply.outcome.problem()}));
  return read_file(patch).value();
}

}  // namespace cuext
