#include "cli/compile/invoke.hpp"

#include "cli/compile/flag_files.hpp"
#include "cli/compile/gcc.hpp"
#include "cli/compile/nvcc.hpp"
#include "cli/compile/nvcc_paths.hpp"
#include "cli/compile/nvcc_steps.hpp"
#include "cli/compile/pruned_headers.hpp"
#include "cli/compile/reproducible_paths.hpp"
#include "cli/toolchain/libraries.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/space.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/safe_symlink.hpp"
#include "probes/util/compiler_args.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

Strings with(Strings argv, const Strings& more) {
  append(argv, more);
  return argv;
}

/// Named after their content, so that a launcher such as ccache sees the same command line each time.
fs::path write_stand_ins(const NarrowHeaders& narrow) {
  fs::path folder = plain_folder("headers") / sha256(to_text(narrow.stand_ins)).substr(0, 16);
  for (const auto& [name, text] : narrow.stand_ins) {
    refresh_file(folder / name, text);
  }
  mark_used(folder);
  return folder;
}

/// Builds the command line up to its outputs, standing plain names in for those that nvcc can't take.
class CommandLine {
 public:
  CommandLine(const CompileJob& job, const fs::path& folder) : job_(job), folder_(folder) {}

  Strings build(const NarrowHeaders& narrow) {
    const fs::path links = folder_ / "links";
    Strings argv = {is_nvcc() ? safe_symlink(job_.compiler, links) : job_.compiler};
    if (is_nvcc()) append(argv, nvcc::host_compiler(safe_symlink(job_.host_compiler, links)));
    if (is_nvcc()) map_tool(argv[2], "host/");
    map_tool(argv[0], is_nvcc() ? "cuda/" : "host/");
    if (!narrow.stand_ins.empty()) append(argv, include(stand_in_folder(narrow), has_torch_as_system()));
    append(argv, narrow.flags);
    for (const std::string& include_dir : job_.include_dirs)
      append(argv, include(usable(include_dir), has(job_.system_dirs, include_dir)));
    append(argv, flags());
    for (const std::string& folder : read_flag_files(job_.flags, job_.project).values(gcc::kLastIncludeFolder)) {
      if (fetched_library_at(folder)) paths_[folder + "/"] = "include/";
    }
    // These two differ each time, which would defeat a launcher's cache, so they are named only where they would show.
    if (gcc::keeps_debug_information(job_.flags) || is_wrapped()) paths_.insert({{folder_, "."}, {job_.project, "."}});
    if (job_.maps_paths) append(argv, prefix_map_flags(paths_, is_nvcc()));
    if (is_nvcc() && fs::path(job_.source).extension() != ".cu") append(argv, nvcc::as_cuda());
    argv.push_back(source());
    return argv;
  }

  /// Puts the real folders back in place of their aliases.
  std::string restore(std::string text) const {
    for (const auto& [alias, original] : aliases_) text = replace_all(text, alias, original);
    return text;
  }

  std::string preprocessed_text(const fs::path& file) const {
    return replace_all(restore(read_file(file).value_or("")), job_.project.string() + "/", "");
  }

  /// A path that the compiler has printed: from the project if it is staged, and past any alias.
  std::string as_recorded(const std::string& printed) const {
    const std::string path = replace_all(restore(printed), job_.project.string() + "/", "");
    return is_within(path, folder_ / "links") ? real_path(path).string() : tidy_path(job_.project, path);
  }

  /// For line information, which names every file by its absolute path.
  PathMap all_paths() const {
    PathMap paths = paths_;
    paths.insert({{folder_, "."}, {job_.project, "."}, {kOwnFolder, "."}});
    return job_.maps_paths ? paths : PathMap{};
  }

 private:
  bool is_nvcc() const { return job_.is_cuda(); }
  bool is_wrapped() const {
    return is_nvcc() && (!is_plain(job_.source) || shell_would_read(real_path(job_.project / job_.source).string()));
  }

  /// A compiler finds its own headers beside its folder, under the name by which it was started or the real one.
  void map_tool(const fs::path& program, const std::string& name) {
    for (const fs::path& path : {program, real_path(program)}) {
      const fs::path prefix = path.parent_path().parent_path();
      if (is_within(path, folder_))
        paths_[path.parent_path().string() + "/"] = bin_folder(name) / "";  // an alias of that folder
      if (prefix.has_filename() && !is_within(path, folder_)) paths_[prefix.string() + "/"] = name;
    }
  }

  bool has_torch_as_system() const {
    const auto is_torchs = [&](const fs::path& folder) { return same_file(job_.project / folder, job_.torch_headers); };
    return std::any_of(job_.system_dirs.begin(), job_.system_dirs.end(), is_torchs);
  }

  Strings include(const std::string& folder, bool is_system) {
    if (folder.starts_with('/')) paths_[folder + "/"] = "include/";
    return is_system ? gcc::system_include_folder(folder) : Strings{gcc::include_folder(folder)};
  }

  /// From a stage, the way to the cache's headers is the same on every machine, so that their launchers share objects.
  std::string stand_in_folder(const NarrowHeaders& narrow) {
    const fs::path folder = write_stand_ins(narrow);
    if (!is_within(job_.project, plain_folder("headers").parent_path())) return folder;
    std::string relative = folder.lexically_relative(job_.project);
    aliases_[relative] = folder;
    return relative;
  }

  std::string usable(const std::string& folder) {
    if (!is_nvcc() || is_plain(folder)) return folder;
    std::string alias = safe_symlink(job_.project / folder, folder_ / "links");
    aliases_[alias] = folder;
    return alias;
  }

  /// What is neither a folder nor a file may be a list, which is nvcc's to split.
  std::string usable_path(const std::string& path) {
    if (is_folder(job_.project / path)) return usable(path);
    if (!is_file(job_.project / path)) return path;
    return write_wrapper(folder_ / (sha256(path).substr(0, 16) + ".h"), job_.project / path);
  }

  Strings flags() {
    Strings kept;
    std::string macros;
    const auto alias = [this](const std::string& path) { return usable_path(path); };
    for (const std::string& flag : is_nvcc() ? with_plain_paths(job_.flags, alias) : job_.flags) {
      if (is_nvcc() && nvcc::would_mangle(flag)) {
        macros += fmt::format("#define {} {}\n", flag.substr(2, flag.find('=') - 2), flag.substr(flag.find('=') + 1));
      } else {
        kept.push_back(flag);
      }
    }
    if (macros.empty()) return kept;
    write_file(folder_ / "macros.h", macros);
    return with(gcc::forced_include(folder_ / "macros.h"), kept);
  }

  std::string source() const {
    const std::string& source = job_.source;
    if (!is_wrapped()) return source.starts_with('-') ? "./" + source : source;
    return write_wrapper(folder_ / "unit.cu", job_.project / source);
  }

  const CompileJob& job_;
  fs::path folder_;
  std::map<std::string, std::string> aliases_;
  PathMap paths_;
};

Command tool_command(const Strings& argv, const fs::path& project, const fs::path& scratch) {
  Environment env = compiler_environment();
  env["TMPDIR"] = scratch;
  env["PWD"] = project;
  env["SOURCE_DATE_EPOCH"] = "315532800";  // __DATE__ is 1 January 1980, the first day that a zip file knows
  env["CCACHE_NOHASHDIR"] = "1";           // it takes -gencode for -g, and the stage has another path each time
  return {.argv = argv, .cwd = project, .env = env};
}

std::string checked(const Outcome& outcome, const Strings& argv, const fs::path& project, const fs::path& scratch) {
  std::string output = replace_all(outcome.output, project.string() + "/", "");
  if (outcome.ok()) return output;
  blame_full_disk(scratch, output);
  if (outcome.status == 128 + 9 && !contains(output, "died due to signal 9"))  // in nvcc's words for one of its parts
    output += fmt::format("error: {} died due to signal 9\n", fs::path(argv[0]).filename());
  throw ToolFailure{shell_join(argv), output.empty() ? outcome.problem() : output};
}

PreprocessedHook pruning_hook(const CompileJob& job, const HeaderChoice& headers, const CommandLine& command) {
  if (!headers.is_pruned) return nullptr;
  return [&](const std::vector<PreprocessedFile>& passes) {
    const auto newest =
        std::find_if(passes.rbegin(), passes.rend(), [](const auto& pass) { return pass.is_for_device; });
    if (headers.inspect)
      headers.inspect(
          [&] { return command.preprocessed_text((newest == passes.rend() ? passes.back() : *newest).path); });
    prune_headers(job, passes);
  };
}

/// Returns what the compiler printed, and leaves the object and some files of dependencies in `folder`.
std::string run_compiler(const CompileJob& job, Strings argv, const StepSettings& settings, const fs::path& folder,
                         const Slots& slots, int weight, int& cached_steps) {
  const Strings output = gcc::compile_to(folder / object_file_name("unit"));
  if (settings.on_preprocessed && !job.is_cuda()) {
    const fs::path text = folder / "unit.ii";
    const Strings first = with(with(argv, gcc::preprocess_to(text)), gcc::write_depfile(folder / "unit.d"));
    const std::string warnings = run_tool(first, job.project, folder);
    settings.on_preprocessed({{text}});
    std::string printed =
        warnings + run_tool(with(gcc::from_preprocessed(argv, text, job.host_family), output), job.project, folder);
    fs::remove(text);
    return printed;
  }
  append(argv, output);
  if (job.is_cuda() && may_run_in_steps(job.compiler, job.launcher)) {
    if (const auto result = run_in_steps(tool_command(argv, job.project, folder), folder, settings, slots, weight)) {
      cached_steps = result->cached;
      return checked(result->outcome, argv, job.project, folder);
    }
  }
  if (job.is_cuda()) append(argv, nvcc::naming_flags(argv[0], job.source, settings.id));
  // sccache runs nvcc's steps itself, and loses the files that this flag moves.
  if (job.launcher.filename() == "sccache") std::erase(argv, nvcc::kTemporariesBesideObject);
  if (!job.launcher.empty()) argv.insert(argv.begin(), job.launcher);
  return run_tool(with(argv, gcc::write_depfile(folder / "unit.d")), job.project, folder);
}

}  // namespace

std::string run_tool(const Strings& argv, const fs::path& project, const fs::path& scratch) {
  return checked(run(tool_command(argv, project, scratch)), argv, project, scratch);
}

Invocation invoke_compiler(const CompileJob& job, const HeaderChoice& headers, const fs::path& folder,
                           const Slots& slots, int weight) {
  fs::create_directories(folder);
  CommandLine command(job, folder);
  Invocation result{folder / object_file_name("unit"), {}, {}};
  try {
    const Strings argv = command.build(headers.narrow);
    const StepSettings settings{job.is_cuda() ? unit_id(job) : "", sha256(to_text(job.context)), command.all_paths(),
                                pruning_hook(job, headers, command)};
    result.output = command.restore(run_compiler(job, argv, settings, folder, slots, weight, result.cached_steps));
  } catch (ToolFailure& failure) {
    failure.output = command.restore(failure.output);
    throw;
  }
  std::set<std::string> listed;
  for (const fs::path& file : list_folder(folder)) {
    for (std::string& name : file.extension() == ".d" ? parse_depfile(*read_file(file)) : Strings{})
      listed.insert(std::move(name));
  }
  require_space(folder);  // or the list, or the object, may be cut short
  if (listed.empty()) throw ToolFailure{job.compiler, "error: the compiler did not list the files that it read"};
  const fs::path stand_ins = plain_folder("headers");
  for (const std::string& name : listed) {
    const std::string file = command.as_recorded(name);
    if (!is_within(file, folder) && !is_within(file, stand_ins)) result.files.push_back(file);
  }
  return result;
}

gcc::SearchPath header_search_path(const CompileJob& job, const fs::path& folder) {
  fs::create_directories(folder);
  CommandLine command(job, folder);
  Strings argv = command.build({});
  argv.back() = folder / ("empty" + fs::path(job.source).extension().string());
  write_file(argv.back(), "");
  if (job.is_cuda()) nvcc::keep_newest_arch(argv);
  if (job.is_cuda()) argv.emplace_back(nvcc::kSkipRuntimeHeader);
  argv.push_back(job.is_cuda() ? nvcc::for_host(gcc::kListSearchPath) : gcc::kListSearchPath);
  append(argv, gcc::preprocess_to(folder / "empty.ii"));
  // The list comes before any header is read, so it does not matter whether one of those fails.
  const Outcome outcome = run(tool_command(argv, job.project, folder));
  std::optional<gcc::SearchPath> path = gcc::parse_search_path(outcome.output);
  if (!path) {
    checked(outcome, argv, job.project, folder);
    throw ToolFailure{job.compiler, "error: the compiler did not list the folders that it searches"};
  }
  for (Strings* list : {&path->for_quotes, &path->folders, &path->missing}) {
    for (std::string& name : *list) {
      name = command.as_recorded(name + "/");
      if (name.empty()) name = ".";
      if (name.ends_with('/')) name.pop_back();
    }
  }
  return *path;
}

std::string preprocess(const CompileJob& job, const fs::path& folder, const NarrowHeaders& narrow) {
  fs::create_directories(folder);
  CommandLine command(job, folder);
  Strings argv = command.build(narrow);
  if (job.is_cuda()) nvcc::keep_newest_arch(argv);
  const Outcome outcome = run(tool_command(with(argv, gcc::preprocess_to(folder / "unit.ii")), job.project, folder));
  if (!outcome.ok()) {
    blame_full_disk(folder, outcome.output);
    return {};
  }
  return command.preprocessed_text(folder / "unit.ii");
}

}  // namespace cuext
