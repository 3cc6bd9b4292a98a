#include "cli/launcher/launch.hpp"

#include "cli/compile/compile.hpp"
#include "cli/compile/cub_symbols.hpp"
#include "cli/compile/fetched_libraries.hpp"
#include "cli/compile/gcc.hpp"
#include "cli/compile/invoke.hpp"
#include "cli/compile/memory.hpp"
#include "cli/compile/nvcc.hpp"
#include "cli/compile/nvcc_paths.hpp"
#include "cli/compile/object_cache.hpp"
#include "cli/compile/reproducible_paths.hpp"
#include "cli/compile/std_includes.hpp"
#include "cli/findings/progress.hpp"
#include "cli/launcher/compiler_call.hpp"
#include "cli/repair/flag_repairs.hpp"
#include "probes/machine/torch.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/safe_symlink.hpp"
#include "probes/storage/trim.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

int become_compiler(const Strings& argv) {
  const std::error_code failure = become(argv, {});
  progress(fmt::format("cuext: can't run {}: {}", argv.at(0), failure.message()));
  return 127;
}

class Launch {
 public:
  Launch(const LaunchSettings& settings, Strings command)
      : settings_(settings),
        program_(find_program(command.at(0)).value_or(command[0])),
        arguments_(command.begin() + 1, command.end()),
        is_nvcc_(program_.filename() == "nvcc"),
        call_(parse_compiler_call(arguments_, is_nvcc_)) {}

  int run() {
    if (is_nvcc_ && !same_file(program_, settings_.nvcc)) return pass_on();  // the project chose another toolkit
    if (call_.sources.size() != 1) return is_nvcc_ || !has(arguments_, "-shared") ? pass_on() : link();
    CompileJob job = describe();
    const SourceNames names = scan_job(job);
    owner_ = job.source;
    if (!call_.is_plain_compile || !(is_nvcc_ || uses_torch(names) || !settings_.stage.empty())) {
      if (is_nvcc_ && settings_.choices.line_info) nvcc::add_line_info(arguments_);
      Strings folders = job.include_dirs;
      apply_repairs(arguments_, folders, names);
      if (folders != job.include_dirs) arguments_.insert(arguments_.begin(), gcc::include_folder(folders[0]));
      add_fetched(arguments_, lacked_headers(job, IncludeKinds::kAlsoConditional));
      return pass_on();
    }
    apply_repairs(job.flags, job.include_dirs, names);
    if (is_nvcc_) append(job.flags, nvcc::split_compile_flags(job.flags, settings_.pairing.toolkit));
    if (is_nvcc_ && settings_.choices.line_info) nvcc::add_line_info(job.flags);
    add_fetched(job.flags, lacked_headers(job));
    while (true) {
      try {
        return compile_here(job);
      } catch (const ToolFailure& failure) {
        if (!add_fetched(job.flags, lacked_in_output(failure.output))) throw;
      }
    }
  }

 private:
  /// False if that has changed nothing.
  bool add_fetched(Strings& flags, const LackedLibraries& lacking) const {
    bool has_changed = false;
    for (const LackedLibrary& lacked : lacking) {
      if (const std::optional<Fetched> fetched = find_fetched(*lacked.library))
        has_changed = add_fetched_headers(flags, is_nvcc_, *fetched) || has_changed;
    }
    return has_changed;
  }

  /// Within the stage, relative; so the cache knows it again in the next stage.
  std::string portable(const std::string& path) const {
    if (settings_.stage.empty() || !is_within(path, settings_.stage)) return path;
    const fs::path link = project_link(settings_.stage);
    const fs::path project = real_path(link);
    const bool by_link = !settings_.choices.line_info && is_within(path, project);
    return (by_link ? link / fs::path(path).lexically_relative(project) : fs::path(path)).lexically_relative(here_);
  }

  /// The absolute path of what portable() has named.
  fs::path located(const std::string& name) const {
    const std::string way = project_link(settings_.stage).lexically_relative(here_).string() + "/";
    const bool by_link = !settings_.stage.empty() && name.starts_with(way);
    return (by_link ? real_path(here_ / way) / name.substr(way.size()) : here_ / name).lexically_normal();
  }

  CompileJob describe() const {
    CompileJob job;
    job.source = portable(call_.sources[0]);
    job.project = here_;
    job.compiler = program_;
    job.flags = call_.flags;
    for (const std::string& folder : call_.include_dirs) job.include_dirs.push_back(portable(folder));
    if (is_nvcc_) job.include_dirs = nvcc::with_prepended_folders(job.include_dirs);
    for (const std::string& folder : call_.system_dirs) job.system_dirs.push_back(portable(folder));
    // A shell or a build folder keeps these settings for weeks, in which a tool may be replaced.
    const bool is_fresh = !settings_.stage.empty();
    place_job(job, settings_.environment,
              is_fresh ? settings_.pairing.toolkit : probe_toolkit(settings_.pairing.toolkit.nvcc, {}),
              is_fresh ? settings_.pairing.compiler : probe_compiler(settings_.pairing.compiler.path, {}));
    if (is_nvcc_) {
      take_ccbin(job.flags);
      job.host_compiler = settings_.pairing.compiler.path;
      job.flags = inherited_nvcc_flags(job.flags);
    } else {
      job.context["the compiler that the project chose"] = file_stamp(program_);
    }
    const fs::path headers = settings_.torch_dir / "include";
    const auto is_torchs = [&](const std::string& folder) { return same_file(folder, headers); };
    if (!settings_.choices.full_headers && std::any_of(job.include_dirs.begin(), job.include_dirs.end(), is_torchs)) {
      job.torch_headers = headers;
    }
    job.prunes = !settings_.choices.full_headers;
    job.repair = settings_.choices.repair;
    job.launcher = settings_.choices.launcher;
    job.maps_paths =
        !settings_.stage.empty() && !settings_.choices.line_info && gcc::can_map_paths(settings_.pairing.compiler);
    return job;
  }

  void apply_repairs(Strings& flags, Strings& include_dirs, const SourceNames& names) {
    if (!settings_.choices.repair) return;
    const CompileCommand command{
        .owner = owner_,
        .is_cuda = is_nvcc_,
        .options = {include_dirs, flags},
        .needs_standard = uses_torch(names) || names.mentions({"cub/*", "thrust/*", "cuda/*", "cooperative_groups*"}),
        .uses_pybind11 = names.mentions({"pybind11/*"}),
        .keeps_usable_archs = settings_.stage.empty()};  // under `cuext run`
    const RepairedCommand repaired =
        repair_command(command, {settings_.pairing, here_, settings_.torch_dir / "include", settings_.python});
    append(entry_.findings, repaired.findings);
    include_dirs = repaired.options.include_dirs;
    flags = repaired.options.flags;
    if (!repaired.archs) return;
    entry_.archs = *repaired.archs;
    if (!call_.is_plain_compile && has(flags, "-M"))
      entry_.archs = {{entry_.archs.back().capability, entry_.archs.back().suffix}};
    append(flags, gencode_flags(entry_.archs));
  }

  int compile_here(const CompileJob& job) {
    const std::unique_ptr<FileLock> in_use = use_cache();
    std::optional<Compiled> compiled = find_compiled(job);
    if (!compiled) {
      entry_.reason = forecast(kLaunchCommand, job).reason;
      const TempFolder scratch = make_scratch();
      const fs::path slots = (settings_.stage.empty() ? private_temp_folder() : settings_.stage) / "slots";
      compiled =
          compile(job, scratch.path(), make_pool(slots, settings_.jobs, settings_.jobs * kMemoryWithFullHeaders));
      note_compile(kLaunchCommand, job, *compiled);
    }
    std::fputs(compiled->warnings.c_str(), stderr);
    if (compiled->retried) entry_.findings.push_back(retry_finding(owner_));
    if (!compiled->added_includes.empty())
      entry_.findings.push_back(missing_include_finding(owner_, compiled->added_includes));
    Strings files;
    for (const auto& [file, hash] : compiled->dependencies.contents) {
      files.push_back(located(file));
      entry_.files[files.back()] = hash;
    }
    for (const auto& [file, stamp] : compiled->dependencies.stamps) files.push_back(file);
    entry_.system.stamps = compiled->dependencies.stamps;
    entry_.system.absent = compiled->dependencies.absent;
    if (!call_.depfile.empty()) write_file(here_ / call_.depfile, depfile_text(call_.target, files));
    write_file(here_ / call_.object, read_file(blob_path(compiled->object)).value());
    entry_.source = located(job.source);
    report();
    return 0;
  }

  /// The last step of most builds, so the cache is trimmed here.
  int link() {
    if (settings_.stage.empty()) trim_cache(settings_.choices.cache_limit, true);
    link_fetched_libraries(program_, arguments_, here_);
    std::string variables;
    for (const std::string& word : arguments_) {
      if (variables.empty() && is_object_name(word)) variables = cub_variables_in(read_file(word).value_or(""));
    }
    if (variables.empty() || !settings_.choices.repair) return pass_on();
    hide_cub_symbols(arguments_, plain_folder("shims"));
    entry_.findings.push_back(cub_finding(fs::path(call_.object).filename(), variables));
    report();
    return pass_on();
  }

  void report() const {
    if (!settings_.stage.empty()) {
      write_json(compile_record_folder(settings_.stage) / (sha256((here_ / call_.object).string()) + ".json"), entry_);
      return;
    }
    for (const Finding& finding : entry_.findings) {
      if (finding.severity == Severity::kWarning)
        progress(fmt::format("cuext: warning[{}]: {}", finding.id, finding.summary));
    }
  }

  int pass_on() {
    if (is_nvcc_) arguments_ = with_safe_paths(arguments_, call_.sources, plain_folder("shims"));
    Strings argv = {program_};
    if (is_nvcc_ && same_file(program_, settings_.nvcc) && take_ccbin(arguments_)) {
      append(argv, nvcc::host_compiler(safe_symlink(settings_.pairing.compiler.path, plain_folder("shims") / "links")));
    }
    append(argv, arguments_);
    return become_compiler(argv);
  }

  const LaunchSettings& settings_;
  fs::path program_;
  Strings arguments_;
  bool is_nvcc_;
  CompilerCall call_;
  fs::path here_ = fs::current_path();
  std::string owner_;
  CompileRecord entry_;
};

}  // namespace

int launch(const fs::path& settings_file, Strings command) {
  const std::optional<LaunchSettings> settings = read_as<LaunchSettings>(read_json(settings_file));
  if (!settings) return become_compiler(command);  // a build folder may outlive the cache that it names
  try {
    return Launch(*settings, std::move(command)).run();
  } catch (const ToolFailure& failure) {
    std::fputs(failure.output.c_str(), stderr);
    return 1;
  }
}

}  // namespace cuext
