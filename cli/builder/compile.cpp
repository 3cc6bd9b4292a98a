#include "cli/builder/compile.hpp"

#include "cli/builder/invoke.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/embedded.hpp"
#include "probes/support/flags.hpp"
#include "probes/support/hash.hpp"

namespace cuext {
namespace {

/// Covers all but the content of files, and not where the project is.
Key command_key(const CompileJob& job) {
  Key key;
  key.add("source", job.source).add("flags", job.flags).add("includes", job.include_dirs).add("context", job.context);
  return key.add("narrow", job.torch_headers.empty() ? "" : embedded_file("presets/narrow_headers.toml"));
}

std::string object_key(const CompileJob& job) {
  return command_key(job).add("content", sha256_file(job.project / job.source)).hex();
}

SourceNames scan(const CompileJob& job) {
  Strings flags = job.flags;
  Strings files = take_option(flags, {"-include", "--pre-include"});
  files.push_back(job.source);
  SourceNames names = scan_sources(job.project, files, job.scanned_dirs);
  for (const std::string& flag : flags) {
    if (flag.starts_with("-D")) scan_text(after(flag, "=").value_or(""), names);
  }
  return names;
}

/// Tries the narrow headers. Nothing, with `compiled.fallback` saying why, if the full ones are needed.
std::optional<Invocation> try_narrow(const CompileJob& job, const NarrowHeaders& narrow, const fs::path& folder,
                                     Compiled& compiled) {
  try {
    Invocation invocation = invoke_compiler(job, narrow, folder);
    const std::optional<std::string> doubt = distrust_narrow(invocation.files);
    if (!doubt) return invocation;
    compiled.fallback = {*doubt};
  } catch (const ToolFailure& failure) {
    // More headers would not bring a missing file, nor more memory.
    if (contains(failure.output, ": No such file") || recognise(failure.output, "") == "compiler-out-of-memory") throw;
    compiled.fallback = first_error(failure.output);
  }
  return std::nullopt;
}

Invocation invoke_best(const CompileJob& job, const SourceNames& names, const fs::path& folder, Compiled& compiled) {
  compiled.headers = uses_torch(names) ? "full" : "none";
  const bool wanted = uses_torch(names) && !job.torch_headers.empty();
  const std::optional<NarrowHeaders> narrow = wanted ? narrow_headers(names, job.torch_headers) : std::nullopt;
  if (!narrow) return invoke_compiler(job, {}, folder / "full");

  // An edit that leaves the stand-ins the same most likely leaves their failure, so it is not waited for again.
  const std::string attempt = command_key(job).add("stand-ins", to_text(narrow->stand_ins)).hex();
  compiled.fallback = read_as<Strings>(recall("fallbacks", attempt)).value_or(Strings{});
  if (compiled.fallback.empty()) {
    if (std::optional<Invocation> invocation = try_narrow(job, *narrow, folder / "narrow", compiled)) {
      compiled.headers = "narrow";
      return *invocation;
    }
  }
  Invocation invocation = invoke_compiler(job, {}, folder / "full");
  remember("fallbacks", attempt, compiled.fallback);
  return invocation;
}

}  // namespace

std::optional<Compiled> find_compiled(const CompileJob& job) {
  for (const Json& entry : recall("objects", object_key(job))) {
    std::optional<Compiled> compiled = read_as<Compiled>(entry);
    const auto same_content = [&](const auto& file) { return sha256_file(job.project / file.first) == file.second; };
    const auto same_stamp = [](const auto& file) { return file_stamp(file.first) == file.second; };
    if (compiled && std::all_of(compiled->project_files.begin(), compiled->project_files.end(), same_content) &&
        std::all_of(compiled->system_files.begin(), compiled->system_files.end(), same_stamp) &&
        find_blob(compiled->object)) {
      return compiled;
    }
  }
  return std::nullopt;
}

Compiled compile(const CompileJob& job, const fs::path& folder) {
  const std::string key = object_key(job);
  const SourceNames names = scan(job);
  FileHashes before;  // the stage only links to files outside the project, so those can change under the compiler
  for (const std::string& file : names.files) before[file] = sha256_file(job.project / file);

  Compiled compiled;
  const Invocation invocation = invoke_best(job, names, folder, compiled);
  for (const std::string& file : invocation.files) {
    const bool is_system = fs::path(file).is_absolute();
    const std::string state = is_system ? file_stamp(file) : sha256_file(job.project / file);
    if (state.empty() || (!is_system && before.contains(file) && before.at(file) != state)) {
      throw ToolFailure{job.compiler, fmt::format("{}: error: it changed during the build; build again", file)};
    }
    (is_system ? compiled.system_files : compiled.project_files)[file] = state;
  }
  compiled.object = store_blob(invocation.object);
  remember_among("objects", key, compiled);
  return compiled;
}

}  // namespace cuext
