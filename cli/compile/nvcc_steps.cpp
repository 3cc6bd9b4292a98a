#include "cli/compile/nvcc_steps.hpp"

#include <atomic>
#include <future>
#include <list>
#include <set>
#include <utility>

#include "cli/compile/nvcc.hpp"
#include "cli/compile/nvcc_paths.hpp"
#include "cli/compile/step_cache.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/space.hpp"

namespace cuext {
namespace {

// With these, nvcc itself writes or does more than its steps show.
const Strings kOwnWork = {"-time",        "--time", "-keep",     "--keep", "-save-temps",
                          "--save-temps", "-v",     "--verbose", "-dlto"};

/// The paths under `folder` in a command.
std::set<std::string> files_in(const std::string& command, const fs::path& folder) {
  std::set<std::string> files;
  const std::string marker = folder.string() + "/";
  for (size_t at = command.find(marker); at != std::string::npos; at = command.find(marker, at + 1)) {
    files.insert(command.substr(at, command.find_first_of("\" ,", at) - at));
  }
  return files;
}

bool is_cudas_own(const std::string& command) {
  const Strings words = shell_split(command);
  return !words.empty() && has(Strings{"cudafe++", "cicc", "ptxas", "fatbinary"}, fs::path(words[0]).filename());
}

/// Starts each step when those before it have ended, and stops them all at the first failure.
class Runner {
 public:
  Runner(const NvccSteps& plan, const Command& nvcc, const StepSettings& settings)
      : plan_(plan),
        nvcc_(nvcc),
        paths_(settings.paths),
        tools_(settings.tools),
        on_preprocessed_(settings.on_preprocessed) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { cancelled_ = true; }

  StepsOutcome run_all(const Slots& slots, int weight) {
    Outcome all;
    while (done_.size() < plan_.steps.size()) {
      start_ready(slots, weight);
      for (auto running = running_.begin(); running != running_.end();) {
        if (running->outcome.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) {
          ++running;
          continue;
        }
        Outcome outcome = running->outcome.get();
        if (outcome.status == 128 + 9) outcome.output += "nvcc error   : a step died due to signal 9\n";

        if (!outcome.ok()) return {outcome};
        if (!contains(all.output, outcome.output)) all.output += outcome.output;  // each front end warns alike
        const fs::path& ptx = plan_.steps[running->step].line_info;
        if (!ptx.empty())
          write_file(ptx, with_mapped_files(without_quotes_in_files(read_file(ptx).value_or("")), paths_));
        done_.insert(running->step);
        running = running_.erase(running);
      }
    }
    return {all, cached_};
  }

 private:
  struct Cancelled {};
  struct Running {
    size_t step;
    std::future<Outcome> outcome;
  };

  Outcome run_with_space(const Command& command) const {
    Outcome outcome = run(command);
    require_space(plan_.module_id_file.parent_path());  // not every step notices a write that failed
    return outcome;
  }

  Outcome run_step(size_t number, const Command& command) {
    const NvccStep& step = plan_.steps[number];
    const auto names_files = [](const NvccStep& each) { return !each.line_info.empty(); };
    if (!step.is_for_one_arch || std::any_of(plan_.steps.begin(), plan_.steps.end(), names_files))
      return run_with_space(command);
    const CachedStep cached(step.command, files_in(step.command, plan_.module_id_file.parent_path()), nvcc_.cwd,
                            tools_);
    if (std::optional<Outcome> known = cached.restore()) {
      ++cached_;
      return *known;
    }
    Outcome outcome = run_with_space(command);
    if (outcome.ok()) cached.store(outcome);
    return outcome;
  }

  void call_hook_when_due() {
    std::vector<PreprocessedFile> files;
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      if (plan_.steps[i].preprocessed.path.empty()) continue;
      if (!done_.contains(i)) return;
      files.push_back(plan_.steps[i].preprocessed);
    }
    std::exchange(on_preprocessed_, nullptr)(files);
  }

  void start_ready(const Slots& slots, int weight) {
    if (on_preprocessed_) call_hook_when_due();
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      const std::vector<size_t>& after = plan_.steps[i].after;
      if (started_.contains(i) || (on_preprocessed_ && plan_.steps[i].preprocessed.path.empty()) ||
          !std::all_of(after.begin(), after.end(), [&](size_t step) { return done_.contains(step); })) {
        continue;
      }
      if (running_.size() > borrowed_.size()) {
        Slots::Held held = slots.spare(weight);
        if (held.empty()) return;
        borrowed_.push_back(std::move(held));
      }
      Command command{.argv = shell_command(plan_.steps[i].command), .cwd = nvcc_.cwd, .env = plan_.env};
      command.env.insert(nvcc_.env.begin(), nvcc_.env.end());
      if (!plan_.steps[i].line_info.empty() && !paths_.empty())  // under -G, the PTX also spells the folder in bytes
        command.argv.back().insert(0, fmt::format("PWD={} ", kOwnFolder));
      command.on_wait = [this] {
        if (cancelled_) throw Cancelled{};
      };
      started_.insert(i);
      running_.push_back({i, std::async(std::launch::async, &Runner::run_step, this, i, command)});
    }
    borrowed_.resize(std::min(borrowed_.size(), running_.size() - 1));
  }

  const NvccSteps& plan_;
  const Command& nvcc_;
  const PathMap& paths_;
  const std::string& tools_;
  PreprocessedHook on_preprocessed_;  // until it has been called
  std::atomic<bool> cancelled_ = false;
  std::atomic<int> cached_ = 0;
  std::set<size_t> started_;
  std::set<size_t> done_;
  std::vector<Slots::Held> borrowed_;
  std::list<Running> running_;  // last, so that its threads end first
};

}  // namespace

std::optional<NvccSteps> parse_steps(std::string_view dryrun, const fs::path& folder, const fs::path& depfiles) {
  NvccSteps plan;
  std::vector<std::set<std::string>> files;
  bool finished = false;
  for (const std::string& line : split(dryrun, "\n")) {
    if (!line.starts_with("#$ ")) continue;
    std::string command = line.substr(3);
    if (const size_t end = command.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
        end != std::string::npos && command[end] == '=') {
      plan.env[command.substr(0, end)] = command.substr(end + 1);
      continue;
    }
    const bool preprocesses = contains(command, " -E -x c++ ");
    if (finished) return std::nullopt;
    finished = contains(command, " -c -x c++ ");
    if (!preprocesses && !finished && !is_cudas_own(command)) return std::nullopt;
    const fs::path preprocessed = preprocesses ? shell_split(command).back() : "";
    if (preprocesses) command += fmt::format(" -MD -MF {}/{}.d", depfiles, files.size());
    std::set<std::string> own = files_in(command, folder);
    std::erase_if(own, [&](const std::string& file) {
      if (file.ends_with(".module_id")) plan.module_id_file = file;
      return file == plan.module_id_file;
    });
    NvccStep step{replace_all(command, " --gen_module_id_file ", " "), {}};
    step.preprocessed = {preprocessed, contains(command, " -D__CUDA_ARCH__=")};
    const Strings words = shell_split(command);
    step.is_for_one_arch = has(Strings{"cicc", "ptxas"}, fs::path(words[0]).filename());
    if (words.back().ends_with(".ptx") && (has(words, "-generate-line-info") || has(words, "-g")))
      step.line_info = words.back();
    for (size_t i = 0; i < files.size(); ++i) {
      const auto is_shared = [&](const std::string& file) { return files[i].contains(file); };
      if (finished || std::any_of(own.begin(), own.end(), is_shared)) step.after.push_back(i);
    }
    files.push_back(std::move(own));
    plan.steps.push_back(std::move(step));
  }
  return finished && !plan.module_id_file.empty() ? std::optional(plan) : std::nullopt;
}

std::optional<StepsOutcome> run_in_steps(const Command& nvcc, const fs::path& folder, const StepSettings& settings,
                                         const Slots& slots, int weight) {
  for (const std::string& flag : nvcc.argv) {
    if (has(kOwnWork, flag.substr(0, flag.find('=')))) return std::nullopt;
  }
  const fs::path kept = folder / "steps";
  fs::create_directories(kept);
  Command dryrun = nvcc;
  append(dryrun.argv, nvcc::list_steps(kept));
  const Outcome listed = run(dryrun);
  std::optional<NvccSteps> plan = listed.ok() ? parse_steps(listed.output, kept, folder) : std::nullopt;
  if (!plan) return std::nullopt;
  for (NvccStep& step : plan->steps) {
    if (settings.on_preprocessed && step.is_for_one_arch) step.command = nvcc::allowing_missing_bodies(step.command);
  }
  write_file(plan->module_id_file, fmt::format("_{}_7_unit_cu_{}", settings.id.substr(0, 8), settings.id.substr(8, 8)));
  const StepsOutcome result = Runner(*plan, nvcc, settings).run_all(slots, weight);
  std::error_code ignored;
  fs::remove_all(kept, ignored);  // tens of megabytes for each source
  return contains(result.outcome.output, "Command-line error") ? std::nullopt : std::optional(result);
}

}  // namespace cuext
