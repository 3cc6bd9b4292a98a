#include "cli/build/lock_inputs.hpp"

#include "cli/build/outcome.hpp"
#include "cli/compile/compile.hpp"
#include "cli/compile/flag_files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

/// By the user's own copy, which no repair has touched.
void add_source(Fingerprint& fingerprint, const std::string& file, const Stage& stage) {
  const std::string hash = fs::path(file).is_absolute() ? "" : sha256_file(stage.original / file);
  if (!hash.empty()) fingerprint.sources[file] = hash;
}

}  // namespace

Fingerprint expected_job_inputs(const ModuleJob& job, const Stage& stage) {
  Fingerprint fingerprint = job.known;
  fingerprint.sources.insert(job.originals.begin(), job.originals.end());
  for (const CompileJob& unit : job.units) {
    const SourceNames names = scan_job(unit);
    for (const std::string& file : names.files) {
      if (!has(job.generated, file)) add_source(fingerprint, file, stage);
    }
    for (const std::string& file : read_flag_files(unit.flags, unit.project).files) {
      if (!has(job.generated, file)) add_source(fingerprint, file, stage);
    }
    for (const std::string& file : names.includes.contains("") ? stage.names() : Strings{}) {
      if (is_header(file)) add_source(fingerprint, file, stage);  // a macro may spell any of them
    }
    fingerprint.provenance["headers"] = unit.torch_headers.empty() ? "full" : "narrow";
    fingerprint.provenance["repairs"] = unit.repair ? "on" : "off";
  }
  // How cuext itself compiles may change from one release to the next, and is no part of a lock.
  std::erase_if(fingerprint.provenance, [](const auto& line) {
    return matches_any({"flags *", "repair *", "option --full-headers", "option --no-repair", "declared modules"},
                       line.first);
  });
  for (const std::string& name : kFlagVariables) {
    Strings flags = shell_split(env_var(name));
    std::erase_if(flags, [](const std::string& flag) { return contains(portable_flags({flag}), "<path>"); });
    if (!flags.empty()) fingerprint.provenance["flags " + name] = join(flags, " ");
  }
  return fingerprint;
}

Fingerprint expected_external_inputs(const Recipe& recipe, const Stage& stage) {
  const Strings endings = {".c", ".cc", ".cpp", ".cxx", ".cu", ".cmake", ".in"};
  Fingerprint fingerprint;
  for (const fs::path file : stage.names()) {
    const bool builds = has(Strings{"CMakeLists.txt", "Makefile", "meson.build"}, file.filename()) ||
                        has(recipe.scripts, file.string());
    if (builds || is_header(file) || has(endings, file.extension())) add_source(fingerprint, file, stage);
  }
  fingerprint.provenance["build"] = "own";
  return fingerprint;
}

}  // namespace cuext
