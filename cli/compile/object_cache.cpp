#include "cli/compile/object_cache.hpp"

#include "cli/compile/pruned_headers.hpp"
#include "cli/repair/ports.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/embedded.hpp"
#include "probes/util/compiler_args.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

const Strings kEnvironmentMacros = {"TORCH_*", "PYBIND11_*", "Py_*"};

struct Latest {
  CompileJob job;
  Compiled compiled;
};
CUEXT_JSON(Latest, job, compiled)

std::string object_key(const CompileJob& job) {
  return Key().add("command", command_key(job)).add("content", sha256_file(job.project / job.source)).hex();
}

bool depends_on_environment(const CompileJob& job, const SourceNames& names, const Compiled& compiled) {
  if (compiled.headers != "none" || names.mentions(kEnvironmentMacros) ||
      names.mentions({"", "c10/*", "pybind11/*", "Python.h"}))
    return true;
  const auto is_environments = [&](const auto& file) {
    return std::any_of(job.environment_dirs.begin(), job.environment_dirs.end(),
                       [&](const std::string& folder) { return file.first.starts_with(folder + "/"); });
  };
  const Dependencies& used = compiled.dependencies;
  return std::any_of(used.stamps.begin(), used.stamps.end(), is_environments) ||
         std::any_of(used.kinds.begin(), used.kinds.end(), is_environments);
}

std::string history_key(const std::string& module, const CompileJob& job) {
  return Key().add("module", module).add("source", job.source).hex();
}

std::string reason_for(const CompileJob& job, const Latest& latest) {
  const CompileJob& old = latest.job;
  if (std::string change = latest.compiled.dependencies.first_change(job.project); !change.empty()) return change;
  for (const auto& [name, value] : job.context) {
    if (!old.context.contains(name) || old.context.at(name) != value) return name + " changed";
  }
  if (old.flags != job.flags) return "the flags changed: " + word_difference(old.flags, job.flags);
  if (old.environment_dirs != job.environment_dirs) return "it is for another torch or Python";
  if (old.include_dirs != job.include_dirs)
    return "the include folders changed: " + word_difference(old.include_dirs, job.include_dirs);
  if (old.prunes != job.prunes) return "--full-headers changed";
  if (old.repair != job.repair) return "--no-repair changed";
  if (job.is_cuda() && old.launcher.empty() != job.launcher.empty()) return "--launcher changed";
  return "its object is no longer in the cache, or is another cuext's";
}

}  // namespace

CompileJob without_environment(CompileJob job) {
  for (Strings* folders : {&job.include_dirs, &job.system_dirs})
    std::erase_if(*folders, [&](const std::string& folder) { return has(job.environment_dirs, folder); });
  std::erase_if(job.flags, [](const std::string& flag) {
    return flag.starts_with("-D") && matches_any(kEnvironmentMacros, flag.substr(2));
  });
  job.torch_headers.clear();
  job.context["environment"] = "any";
  return job;
}

std::string command_key(const CompileJob& job) {
  static const std::string rules = Key()
                                       .add("version", CUEXT_VERSION)
                                       .add("narrow", embedded_file("presets/narrow_headers.toml"))
                                       .add("pruning", embedded_file("presets/pruning.toml"))
                                       .add("host", embedded_file("presets/host_only.toml"))
                                       .add("bindings", embedded_file("presets/bindings.toml"))
                                       .add("repairs", embedded_file("presets/repairs.toml"))
                                       .add("ports", ports_digest())
                                       .hex();
  Key key;
  key.add("source", job.source).add("flags", job.flags).add("includes", job.include_dirs).add("rules", rules);
  key.add("context", to_text(job.context)).add("repair", job.repair ? "yes" : "no");
  key.add("paths", job.maps_paths ? "mapped" : "real").add("system", job.system_dirs);
  key.add("names", job.is_cuda() && !job.launcher.empty() ? "nvcc's" : "cuext's");
  key.add("pruned", may_prune(job) ? "yes" : "no");
  return key.add("headers", job.torch_headers.empty() ? "full" : "narrow").hex();
}

std::optional<Compiled> find_compiled(const CompileJob& job) {
  for (const std::string& key : {object_key(without_environment(job)), object_key(job)}) {
    for (const Json& entry : recall("objects", key)) {
      std::optional<Compiled> compiled = read_as<Compiled>(entry);
      if (compiled && compiled->dependencies.first_change(job.project).empty() && find_blob(compiled->object))
        return compiled;
    }
  }
  return std::nullopt;
}

void store_compiled(const CompileJob& job, const SourceNames& names, const Compiled& compiled) {
  remember_among("objects", object_key(depends_on_environment(job, names, compiled) ? job : without_environment(job)),
                 compiled);
}

std::unique_ptr<FileLock> lock_object(const CompileJob& job) {
  return FileLock::take(cache_folder("locks") / object_key(job));
}

Forecast forecast(const std::string& module, const CompileJob& job) {
  const std::optional<Latest> latest = read_as<Latest>(recall("history", history_key(module, job)));
  if (!latest) return {kFirstCompile, 0};
  return {reason_for(job, *latest), latest->compiled.seconds};
}

void note_compile(const std::string& module, const CompileJob& job, const Compiled& compiled) {
  remember("history", history_key(module, job), Latest{job, compiled});
}

}  // namespace cuext
