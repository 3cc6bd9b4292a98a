#include "cli/build/libraries.hpp"

#include "cli/build/failed_module.hpp"
#include "cli/compile/fetched_libraries.hpp"
#include "cli/findings/progress.hpp"
#include "cli/toolchain/fetch_library.hpp"
#include "probes/binary/elf.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/safe_symlink.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

/// The libraries that only a failure has shown a project or a module to need. To forget one costs that failure again.
class LearntNeeds {
 public:
  LearntNeeds(const fs::path& folder, const std::string& user)
      : key_(Key().add("project", folder.string()).add("user", user).hex()),
        names_(read_as<Strings>(recall("libraries", key_)).value_or(Strings{})) {}

  std::vector<Fetched> fetched() const {
    std::vector<Fetched> all;
    for (const std::string& name : names_) {
      const SystemLibrary* library = library_named(name);
      if (const std::optional<Fetched> found = library != nullptr ? find_fetched(*library) : std::nullopt)
        all.push_back(*found);
    }
    return all;
  }

  /// False if it was known.
  bool add(const SystemLibrary& library) {
    if (has(names_, library.name)) return false;
    names_.push_back(library.name);
    remember("libraries", key_, names_);
    return true;
  }

 private:
  std::string key_;
  Strings names_;
};

void add_library_variables(Environment& env, const Fetched& library) {
  const fs::path folder = safe_symlink(library.folder, plain_folder("shims") / "links");
  append_folder(env, "CMAKE_PREFIX_PATH", folder);
  for (const char* name : {"C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) append_folder(env, name, folder / "include");
  for (const char* place : {"lib", "share"}) append_folder(env, "PKG_CONFIG_PATH", folder / place / "pkgconfig");
  append_folder(env, "LIBRARY_PATH", folder / "lib");
}

/// CMake keeps what it has found, and what it has not.
void forget_cmake_results(const Project& project) {
  for (const std::string& name : project.stage.written()) {
    const fs::path file = real_path(project.stage.project / name);
    if (file.filename() == "CMakeCache.txt" && is_within(file, real_path(project.stage.root))) fs::remove(file);
  }
}

bool add_headers_to(ModuleJob& job, const Fetched& library) {
  bool is_new = false;
  for (CompileJob& unit : job.units) is_new = add_fetched_headers(unit.flags, unit.is_cuda(), library) || is_new;
  return is_new;
}

/// Stops before any compile for a library that can't be had. Returns the failures of the modules that may fail.
std::map<size_t, Finding> supply_known_needs(std::vector<ModulePlan>& plans, const BuildContext& context) {
  std::map<size_t, Finding> failures;
  LibraryFetcher fetcher(context.machine);
  for (size_t i = 0; i < plans.size(); ++i) {
    try {
      const LackedLibraries lacking = use_fetched_libraries(plans[i]);
      for (const LackedLibrary& lacked : lacking) {
        if (!context.request.may_fetch_libraries) throw Stop(lacked_library_finding(plans[i].job.name, lacked));
        fetcher.fetch(*lacked.library);
      }
      if (!lacking.empty()) use_fetched_libraries(plans[i]);
    } catch (const Stop& stop) {
      if (!plans[i].may_fail) throw;
      failures[i] = stop.finding;
    }
  }
  return failures;
}

/// True if the module has got a library whose lack is the `failure`. Otherwise that says how to get it.
bool supply_after_failure(ModulePlan& plan, Finding& failure, const BuildContext& context) {
  for (const LackedLibrary& lacked : lacked_in_output(join(failure.evidence, "\n"))) {
    std::optional<Fetched> fetched = find_fetched(*lacked.library);
    if (!fetched && !context.request.may_fetch_libraries) {
      failure = with_library_fix(failure, lacked);
      return false;
    }
    try {
      if (!fetched) fetched = LibraryFetcher(context.machine).fetch(*lacked.library);
    } catch (const Stop& stop) {
      failure = stop.finding;
      return false;
    }
    if (!add_headers_to(plan.job, *fetched)) continue;
    LearntNeeds(plan.folder, plan.job.name).add(*lacked.library);
    link_fetched_libraries(plan.job.linker, plan.job.link_flags, plan.job.project);
    progress(fmt::format("{} needs {}; going on with {}", plan.job.name, lacked.name, fetched->folder));
    return true;
  }
  return false;
}

}  // namespace

void fetching_libraries(const BuildContext& context, const std::function<void()>& step) {
  while (true) {
    try {
      return step();
    } catch (const LacksLibrary& lack) {
      if (!context.request.may_fetch_libraries) throw;
      LibraryFetcher(context.machine).fetch(*lack.library);
    }
  }
}

std::variant<Recipe, RecipeFailure> with_fetched_libraries(
    Project& project, const std::function<std::variant<Recipe, RecipeFailure>()>& run,
    const std::function<Finding(const RecipeFailure&)>& explain) {
  LearntNeeds needs(project.target.folder, "its build code");
  while (true) {
    const Environment before = project.request.env;
    for (const Fetched& library : needs.fetched()) add_library_variables(project.request.env, library);
    std::variant<Recipe, RecipeFailure> result = run();
    project.request.env = before;
    const RecipeFailure* failure = std::get_if<RecipeFailure>(&result);
    if (failure == nullptr) return result;
    const LackedLibraries lacking = lacked_in_output(failure->output);
    if (!lacking.empty()) forget_cmake_results(project);
    bool has_learnt = false;
    for (const LackedLibrary& lacked : lacking) {
      if (!find_fetched(*lacked.library)) throw LacksLibrary(explain(*failure), lacked);
      has_learnt = needs.add(*lacked.library) || has_learnt;
    }
    if (!has_learnt) return result;
  }
}

LackedLibraries use_fetched_libraries(ModulePlan& plan) {
  ModuleJob& job = plan.job;
  LackedLibraries lacking = lacked_link_libraries(job.linker, job.link_flags, job.project);
  for (const CompileJob& unit : job.units) append(lacking, lacked_headers(unit));
  std::vector<Fetched> used = LearntNeeds(plan.folder, job.name).fetched();
  std::erase_if(lacking, [&](const LackedLibrary& lacked) {
    const std::optional<Fetched> fetched = find_fetched(*lacked.library);
    if (fetched) used.push_back(*fetched);
    return fetched.has_value();
  });
  for (const Fetched& library : used) add_headers_to(job, library);
  link_fetched_libraries(job.linker, job.link_flags, job.project);
  return lacking;
}

Finding lacked_library_finding(const std::string& module, const LackedLibrary& lacked) {
  const bool is_header = lacked.part == LackedLibrary::Part::kHeader;
  return with_library_fix(
      error("system-library-missing",
            is_header ? fmt::format("{} includes {}, which the compiler does not find", module, lacked.name)
                      : fmt::format("{} links -l{}, which the linker does not find", module, lacked.name)),
      lacked);
}

std::vector<BuiltModule> build_with_libraries(std::vector<ModulePlan>& plans, const BuildContext& context, int jobs,
                                              const std::function<void()>& nearly_done) {
  std::vector<BuiltModule> modules(plans.size());
  for (const auto& [index, failure] : supply_known_needs(plans, context)) modules[index].failure = failure;
  std::vector<size_t> left;
  for (size_t i = 0; i < plans.size(); ++i) {
    if (!modules[i].failure) left.push_back(i);
  }
  while (!left.empty()) {
    std::vector<ModulePlan> round;
    for (const size_t index : left) round.push_back(plans[index]);
    try {
      std::vector<BuiltModule> built = build_modules(round, context.machine, jobs, nearly_done);
      std::vector<size_t> again;
      for (size_t i = 0; i < left.size(); ++i) {
        BuiltModule& module = modules[left[i]] = std::move(built[i]);
        if (module.failure && supply_after_failure(plans[left[i]], *module.failure, context)) again.push_back(left[i]);
      }
      left = again;
    } catch (FailedModule& failed) {
      if (!supply_after_failure(plans[left.at(failed.plan - round.data())], failed.finding, context)) throw;
    }
  }
  return modules;
}

void refuse_fetched_libraries(const std::string& name, const BuiltModule& module) {
  const Binary binary = read_binary(blob_path(module.binary));
  Strings folders = binary.rpath;
  append(folders, binary.runpath);
  std::erase_if(folders, [](const std::string& folder) { return !fetched_library_at(folder); });
  for (const std::string& needed : binary.needed) {
    if (!any_holds(folders, needed) || system_library_file(needed)) continue;
    throw Stop(error("system-library-missing",
                     fmt::format("a wheel of {} would need {}, which is only in cuext's own folder", name, needed),
                     folders)
                   .with_fix("Install the system's package of that library, which the wheel's users need too. For this "
                             "machine alone, use cuext build --install."));
  }
}

}  // namespace cuext
