#include "cli/compile/compile.hpp"

#include <functional>
#include <utility>
#include <variant>

#include "cli/compile/bindings.hpp"
#include "cli/compile/cub_symbols.hpp"
#include "cli/compile/flag_files.hpp"
#include "cli/compile/header_search.hpp"
#include "cli/compile/host_only.hpp"
#include "cli/compile/invoke.hpp"
#include "cli/compile/memory.hpp"
#include "cli/compile/object_cache.hpp"
#include "cli/compile/pruned_headers.hpp"
#include "cli/compile/source_errors.hpp"
#include "cli/compile/std_includes.hpp"
#include "probes/log/first_error.hpp"
#include "probes/platform/edits.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/compiler_args.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

constexpr size_t kKeptWarnings = 1 << 14;
constexpr int kMostRounds = 3;  // of compiling a source whose files keep changing

/// Called with what a compiler printed when it failed. It may throw IncludesAdded.
using FailureHook = std::function<void(const std::string&)>;
struct IncludesAdded {};

struct IncludeHooks {
  InspectHook on_preprocessed;  // may be unset; it too may throw IncludesAdded
  FailureHook on_failure;
};

/// One way to compile a source.
struct Attempt {
  CompileJob job;
  HeaderChoice headers;
  std::string method;
  std::uint64_t memory;
  bool stands_in_for_nvcc = false;
  FailureHook on_failure{};
};

/// The quickest first. The last has the headers that torch's builder would give it.
std::vector<Attempt> attempts_for(const CompileJob& job, const SourceNames& names) {
  const bool prunes = may_prune(job);
  std::vector<Attempt> attempts;
  if (!uses_torch(names)) {
    attempts.push_back({job, {{}, prunes}, "no torch header", kMemoryWithCoreHeaders});
    if (prunes) attempts.push_back({job, {}, "no torch header, not pruned", kMemoryWithCoreHeaders});
    return attempts;
  }
  if (!job.torch_headers.empty()) {
    if (auto core = narrow_headers(names, job.torch_headers, Width::kCore))
      attempts.push_back({job, {*core, prunes}, "core headers", kMemoryWithCoreHeaders});
    if (auto narrow = narrow_headers(names, job.torch_headers))
      attempts.push_back({job, {*narrow, prunes}, "narrow headers", kMemoryWithNarrowHeaders});
  }
  if (prunes) attempts.push_back({job, {{}, prunes}, "pruned headers", kMemoryWithNarrowHeaders});
  attempts.push_back({job, {}, "full headers", kMemoryWithFullHeaders});
  if (const std::optional<CompileJob> host = job.torch_headers.empty() ? std::nullopt : as_host_job(job, names)) {
    const Attempt& first = attempts.front();
    attempts.insert(attempts.begin(), {*host, first.headers, first.method + ", host compiler", first.memory, true});
  }
  return attempts;
}

Invocation invoke(const Attempt& attempt, const fs::path& folder, const Pool& pool, bool& retried) {
  Invocation invocation;
  try {
    retried |= run_within_memory(pool, attempt.memory, attempt.job.source, [&](const Slots& slots, int weight) {
      fs::remove_all(folder);
      invocation = invoke_compiler(attempt.job, attempt.headers, folder, slots, weight);
    });
  } catch (const ToolFailure& failure) {
    if (!attempt.stands_in_for_nvcc && !ran_out_of_memory(failure.output)) attempt.on_failure(failure.output);
    throw;
  }
  return invocation;
}

/// Nothing, with `why` set, if another way is needed.
std::optional<Invocation> try_shortcut(const Attempt& attempt, const SourceNames& names, const fs::path& folder,
                                       const Pool& pool, bool& retried, Strings& why) {
  try {
    Invocation invocation = invoke(attempt, folder, pool, retried);
    const std::optional<std::string> doubt =
        attempt.headers.is_narrow() ? distrust_narrow(invocation.files) : std::nullopt;
    if (!doubt) return invocation;
    why = {*doubt};
  } catch (const ToolFailure& failure) {
    why = first_error(failure.output);
    if (ran_out_of_memory(failure.output)) throw;
    if (attempt.stands_in_for_nvcc) return std::nullopt;
    // More headers would not bring a missing file, nor repair a slip of the source's own.
    if (contains(failure.output, ": No such file")) throw;
    if (!why.empty() && is_source_error(why[0], attempt.job, attempt.headers.narrow, names, folder)) throw;
  }
  return std::nullopt;
}

Invocation invoke_best(const CompileJob& job, const SourceNames& names, const fs::path& folder, const Pool& pool,
                       const IncludeHooks& hooks, Compiled& compiled) {
  std::vector<Attempt> attempts = attempts_for(job, names);
  for (Attempt& attempt : attempts) {
    attempt.headers.inspect = hooks.on_preprocessed;
    attempt.on_failure = hooks.on_failure;
    const std::optional<CompileJob> bindings = job.prunes ? as_bindings_job(attempt.job, names) : std::nullopt;
    if (!bindings) continue;
    attempt.job = *bindings;
    attempt.method += ", only bindings";
  }
  std::map<std::string, Strings> failed;
  for (size_t i = 0;; ++i) {
    const Attempt& attempt = attempts[i];
    // An edit that leaves the stand-ins the same most likely leaves their failure, so it is not waited for again.
    const bool is_narrow = attempt.headers.is_narrow();
    const std::string cause =
        is_narrow ? to_text(attempt.headers.narrow.stand_ins) : sha256_file(job.project / job.source);
    const std::string key = Key().add("command", command_key(attempt.job)).add("cause", cause).hex();
    Strings why = read_as<Strings>(recall("fallbacks", key)).value_or(Strings{});
    std::optional<Invocation> invocation;
    if (i + 1 == attempts.size()) {
      invocation = invoke(attempt, folder / "last", pool, compiled.retried);
    } else if (why.empty()) {
      invocation = try_shortcut(attempt, names, folder / std::to_string(i), pool, compiled.retried, why);
      if (!why.empty() && uses_torch(names) && !attempt.stands_in_for_nvcc && !is_file(folder / kSecondTryNote))
        write_file(folder / kSecondTryNote, why[0]);
    }
    if (!invocation) {
      failed[key] = why;
      if (is_narrow) compiled.fallback = why;
      continue;
    }
    // Only now is it known that the source was not at fault.
    for (const auto& [failed_key, error] : failed) remember("fallbacks", failed_key, error);
    if (is_narrow) compiled.fallback.clear();
    compiled.headers = is_narrow ? "narrow" : uses_torch(names) ? "full" : "none";
    compiled.method = attempt.method;
    return *invocation;
  }
}

/// Adds the headers that the source lacks: the common ones at once, and others when a compile has failed.
Invocation invoke_with_includes(const CompileJob& job, const SourceNames& names, const fs::path& folder,
                                const Pool& pool, Compiled& compiled) {
  std::vector<MissingInclude>& added = compiled.added_includes;
  const auto add = [&](std::vector<MissingInclude> missing) {
    std::erase_if(missing, [&](const MissingInclude& each) {
      return std::any_of(added.begin(), added.end(), [&](const auto& other) { return other.header == each.header; });
    });
    append(added, missing);
    if (!missing.empty()) throw IncludesAdded{};
  };
  IncludeHooks hooks;
  if (!may_prune(job)) {
    added = find_missing_includes(job, names, folder / "includes", IncludeSearch::kCommon);
  } else if (!uses_torch(names)) {
    hooks.on_preprocessed = [&](const std::function<std::string()>& text) {
      if (added.empty()) add(find_missing_includes(job, names, text, IncludeSearch::kCommon));
    };
  }
  bool has_searched = false;
  hooks.on_failure = [&](const std::string& output) {
    std::vector<MissingInclude> missing = find_preludes(job, output);
    if (!std::exchange(has_searched, true))
      append(missing, find_missing_includes(job, names, folder / "includes", IncludeSearch::kAll));
    add(missing);
  };
  for (;;) {
    SourceNames with_added = names;
    for (const MissingInclude& each : added) scan_text(fmt::format("#include <{}>", each.header), with_added);
    try {
      return invoke_best(with_includes(job, added), with_added, folder, pool, hooks, compiled);
    } catch (const IncludesAdded&) {
      compiled.fallback.clear();
    }
  }
}

/// Compiles, and notes the state of what was read. The stage only links to files outside the project, so those can
/// change under the compiler: then the result is the name of one. `stamps` has the files that earlier rounds read.
std::variant<Invocation, std::string> compile_once(const CompileJob& job, const SourceNames& names,
                                                   const fs::path& folder, const Pool& pool, FileHashes& stamps,
                                                   Compiled& compiled) {
  const EditWatch watch;
  const Strings named = read_flag_files(job.flags, job.project).files;
  for (const std::string& file : names.files) stamps[file];
  for (const std::string& file : named) stamps[file];
  for (auto& [file, stamp] : stamps) stamp = file_stamp(job.project / file);
  const Invocation invocation = invoke_with_includes(job, names, folder, pool, compiled);
  const CompileJob repaired = with_includes(job, compiled.added_includes);
  const HeaderSearch search =
      repeat_header_search(repaired, header_search_path(repaired, folder / "search"), invocation.files);
  Strings files = invocation.files;
  append(files, named);
  append(files, search.binaries);

  std::string changed;
  const auto check = [&](const std::string& file) {
    const auto [known, is_new] = stamps.emplace(file, "");
    if (is_new ? watch.saw(job.project / file) : known->second != file_stamp(job.project / file)) changed = file;
  };
  Dependencies& dependencies = compiled.dependencies;
  for (const std::string& file : std::set<std::string>(files.begin(), files.end())) {
    const bool is_system = fs::path(file).is_absolute() && !names.files.contains(file);
    const std::string state = is_system ? file_stamp(file) : sha256_file(job.project / file);
    (is_system ? dependencies.stamps : dependencies.contents)[file] = state;
    if (state.empty()) changed = file;
    check(file);
  }
  const auto was_read = [&](const std::string& file) {
    return dependencies.stamps.contains(file) || dependencies.contents.contains(file);
  };
  for (const std::string& file : search.found) {
    if (!was_read(file)) check(file);  // it may have appeared after the compiler had looked
  }
  for (const std::string& file : search.tested) {
    if (!was_read(file)) dependencies.kinds[file] = kind_of(job.project, file);
  }
  dependencies.absent = search.absent;
  if (changed.empty()) return invocation;
  return changed;
}

}  // namespace

SourceNames scan_job(const CompileJob& job) {
  Strings flags = job.flags;
  const Strings forced = take_option(flags, {"-include", "--pre-include"});
  Strings files = forced;
  files.push_back(job.source);
  SourceNames names = scan_sources(job.project, files, job.scanned_dirs);
  for (const std::string& file : forced) {
    if (!is_file(job.project / file)) scan_text(fmt::format("#include <{}>", file), names);
  }
  for (const std::string& flag : flags) {
    if (flag.starts_with("-D")) scan_text(after(flag, "=").value_or(""), names);
  }
  return names;
}

Compiled compile(const CompileJob& job, const fs::path& folder, const Pool& pool) {
  const std::unique_ptr<FileLock> lock = lock_object(job);
  if (std::optional<Compiled> known = find_compiled(job)) return *known;
  const auto started = std::chrono::steady_clock::now();
  SourceNames names;
  Compiled compiled;
  FileHashes stamps;
  bool retried = false;
  std::variant<Invocation, std::string> outcome = std::string();
  for (int round = 0; const std::string* changed = std::get_if<std::string>(&outcome); ++round) {
    if (round == kMostRounds)
      throw ToolFailure{job.compiler, fmt::format("{}: error: it changed during the build; build again", *changed)};
    names = scan_job(job);
    compiled = {};
    outcome = compile_once(job, names, folder, pool, stamps, compiled);
    retried |= std::exchange(compiled.retried, false);
  }
  const Invocation& invocation = std::get<Invocation>(outcome);
  compiled.object = store_blob(invocation.object);
  compiled.cub = cub_variables_in(read_file(invocation.object).value_or(""));
  compiled.warnings = invocation.output.substr(0, kKeptWarnings);
  compiled.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  store_compiled(job, names, compiled);
  compiled.retried = retried;
  if (invocation.cached_steps > 0)
    compiled.method += fmt::format(", {} of nvcc's steps from the cache", invocation.cached_steps);
  if (retried) compiled.method += ", alone after running out of memory";
  return compiled;
}

Pool make_pool(const fs::path& folder, int jobs, std::uint64_t memory) {
  const int count = std::min(jobs, 1024);  // each is a file
  return {{folder, count}, std::max<std::uint64_t>(memory / count, 1 << 20)};
}

}  // namespace cuext
