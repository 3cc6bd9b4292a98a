#include "cli/build/schedule.hpp"

#include <numeric>

#include "cli/build/failed_module.hpp"
#include "cli/build/parallel.hpp"
#include "cli/build/run_job.hpp"
#include "cli/build/time_left.hpp"
#include "cli/compile/compile.hpp"
#include "cli/compile/invoke.hpp"
#include "cli/compile/link.hpp"
#include "cli/compile/object_cache.hpp"
#include "cli/explain/explain.hpp"
#include "cli/findings/progress.hpp"
#include "probes/log/first_error.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

/// Compilers name files relative to the project; the user knows them under their own folder.
std::string in_users_terms(const std::string& line, const ModulePlan& plan) {
  if (line.starts_with('/')) return line;
  // The name may itself hold either mark.
  for (size_t end = line.find_first_of(":("); end != std::string::npos; end = line.find_first_of(":(", end + 1)) {
    const std::string file = line.substr(0, end);
    if (is_file(plan.job.project / file)) return (plan.folder / file).lexically_normal().string() + line.substr(end);
  }
  return line;
}

/// A guess at the seconds that a source takes, to start the long ones first.
double expected_seconds(const CompileJob& job, const Forecast& forecast) {
  if (forecast.seconds > 0) return forecast.seconds;
  const double kilobytes = static_cast<double>(read_file(job.project / job.source).value_or("").size()) / 1000;
  std::string text;  // with its own headers, through which many a source includes torch's
  for (const std::string& file : included_files(job.project, {job.source}, job.scanned_dirs)) {
    text += read_file(job.project / file).value_or("");
  }
  double seconds = job.is_cuda() ? 4 + kilobytes / 3 : 5 + kilobytes / 10;
  for (const auto& [mark, more] :
       {std::pair{"torch/", 6}, {"PYBIND11_MODULE", 6}, {"DISPATCH", 10}, {"cub/", 15}, {"thrust/", 15}}) {
    if (contains(text, mark)) seconds += more;
  }
  return seconds;
}

/// A build.ninja with a numbered job for each compile and link.
class Schedule {
 public:
  Schedule(const Machine& machine, int jobs) : machine_(machine), width_(jobs) {}

  /// `units` has a value for each source that is already compiled. Returns the number of the link job.
  size_t add(const ModulePlan& plan, const std::vector<std::optional<Compiled>>& units) {
    const Pool pool = make_pool(scratch_.path() / "slots", width_, machine_.host.memory);
    Json inputs = Json::array();
    std::vector<size_t> compiles;
    for (size_t i = 0; i < units.size(); ++i) {
      if (units[i]) {
        inputs.push_back(*units[i]);
        continue;
      }
      const CompileJob& unit = plan.job.units[i];
      const Forecast known = forecast(plan.job.name, unit);
      const size_t number = add_job({&plan, unit.source, known.reason, expected_seconds(unit, known), {}},
                                    {{"compile", unit}, {"module", plan.job.name}, {"pool", pool}});
      inputs.push_back(file(number, "result"));
      compiles.push_back(number);
    }
    return add_job({&plan, "", "", 0, compiles}, {{"link", plan.job}, {"inputs", inputs}, {"pool", pool}});
  }

  void run_all(const std::function<void()>& nearly_done) {
    const fs::path& root = scratch_.path();
    std::vector<size_t> numbers(jobs_.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    std::stable_sort(numbers.begin(), numbers.end(),
                     [&](size_t a, size_t b) { return jobs_[a].seconds > jobs_[b].seconds; });
    write_file(root / "build.ninja", script(numbers));
    make_link(running_executable(), root / "cuext");

    progress(fmt::format("running {} job{}, {} at a time", jobs_.size(), jobs_.size() == 1 ? "" : "s", width_));
    const StatusLine status;
    const auto on_wait = [&] {
      announce_second_tries();
      Strings left;
      for (const size_t number : numbers) {
        if (!jobs_[number].done && !jobs_[number].source.empty())
          left.push_back(fs::path(jobs_[number].source).filename());
      }
      if (left.size() <= 1) nearly_done();
      const std::string time = estimate(status.seconds());
      status.show(fmt::format("[{}/{}] {}{}", finished_, jobs_.size(), time.empty() ? "" : time + ": ",
                              left.empty() ? "linking" : join(left, ", ")));
    };
    const bool goes_on = std::any_of(jobs_.begin(), jobs_.end(), [](const Job& job) { return job.plan->may_fail; });
    const Outcome built =
        run({.argv = {machine_.ninja.path, "-C", root, "-j", std::to_string(width_), "-k", goes_on ? "0" : "1"},
             .env = {{"NINJA_STATUS", "[%f/%t] "}, {"CUEXT_CACHE_DIR", cache_root()}},
             .on_line = [&](std::string_view line) { announce(line, status.seconds()); },
             .on_wait = on_wait});
    if (built.ok()) return;
    for (const Job& job : jobs_) {
      if (const auto failure = job.plan->may_fail ? std::nullopt : failure_of(*job.plan))
        throw FailedModule(*failure, job.plan);
    }
    for (size_t number = 0; number < jobs_.size(); ++number) {
      if (!jobs_[number].source.empty() || is_file(file(number, "result")) || failure_of(*jobs_[number].plan)) continue;
      Strings evidence = first_error(built.output);
      evidence.push_back(full_log(built.output));
      throw Stop(error("io-error", "the build stopped", evidence));
    }
  }

  BuiltModule result(size_t number) const {
    if (!is_file(file(number, "result")))
      return {.binary = "", .fingerprint = "", .units = {}, .failure = failure_of(*jobs_[number].plan)};
    BuiltModule module = read_json(file(number, "result"));
    for (const Job& job : jobs_) {
      if (job.plan == jobs_[number].plan && !job.source.empty()) module.reasons[job.source] = job.reason;
    }
    return module;
  }

 private:
  struct Job {
    const ModulePlan* plan;
    std::string source;  // empty for the link
    std::string reason;
    double seconds;
    std::vector<size_t> after;
    bool done = false;
    bool is_tried_again = false;
    std::optional<double> took{};
  };

  fs::path file(size_t number, const char* kind) const { return scratch_.path() / fmt::format("{}.{}", number, kind); }

  size_t add_job(const Job& job, const Json& description) {
    const size_t number = jobs_.size();
    write_json(file(number, "json"), description);
    jobs_.push_back(job);
    return number;
  }

  /// A job is a JSON file that cuext carries out, so no flag or path of the user's passes through Ninja or a shell. Of
  /// the jobs that are ready, Ninja starts the one that stands first. With exec, an interrupted Ninja waits for the job
  /// itself, and not only for the shell around it.
  std::string script(const std::vector<size_t>& in_turn) const {
    std::string text =
        fmt::format("rule job\n  command = exec {0}/cuext {1} {0}/$number.json\n  description = job $number\n",
                    scratch_.path(), kJobCommand);
    for (const size_t number : in_turn) {
      text += fmt::format("build {}.result: job", number);
      for (const size_t earlier : jobs_[number].after) text += fmt::format(" {}.result", earlier);
      text += fmt::format("\n  number = {}\n", number);
    }
    return text;
  }

  std::string estimate(double elapsed) const {
    std::vector<CompileTime> compiles;
    for (const Job& job : jobs_) {
      if (!job.source.empty()) compiles.push_back({job.seconds, job.took});
    }
    return time_left(compiles, width_, elapsed);
  }

  void announce(std::string_view line, double seconds) {
    const std::optional<long> number = parse_number(after(line, "] job ").value_or(""));
    if (!number || !is_file(file(*number, "result"))) return;
    Job& job = jobs_.at(*number);
    job.done = true;
    std::string text = "linked " + job.plan->job.name;
    if (!job.source.empty()) {
      const Json result = read_json(file(*number, "result"));
      job.took = result.value("seconds", 0.0);
      text = fmt::format("compiled {} ({})", job.source, result.value("method", ""));
      const auto is_namesake = [&](const Job& other) { return other.source == job.source && other.plan != job.plan; };
      if (std::any_of(jobs_.begin(), jobs_.end(), is_namesake)) text += " for " + job.plan->job.name;
      if (job.reason != kFirstCompile) text += ": " + job.reason;
    }
    if (const std::string time = estimate(seconds); !time.empty()) text += "; " + time;
    progress(fmt::format("[{}/{}] {:5.1f} s  {}", ++finished_, jobs_.size(), seconds, text));
  }

  /// The full headers can take minutes to confirm an error that the user would know at a glance.
  void announce_second_tries() {
    for (size_t number = 0; number < jobs_.size(); ++number) {
      Job& job = jobs_[number];
      if (job.done || job.is_tried_again) continue;
      const std::optional<std::string> why = read_file(file(number, "work") / kSecondTryNote);
      if (!why) continue;
      job.is_tried_again = true;
      progress(fmt::format("trying more of torch's headers on {}, in case they fix: {}", job.source,
                           replace_all(*why, ": error: ", ": ")));
    }
  }

  std::optional<Finding> failure_of(const ModulePlan& plan) const {
    for (size_t number = 0; number < jobs_.size(); ++number) {
      if (jobs_[number].plan != &plan) continue;
      const std::optional<ToolFailure> failure = read_as<ToolFailure>(read_json(file(number, "failure")));
      if (!failure) continue;
      const Job& job = jobs_[number];
      Strings evidence = first_error(failure->output);
      const std::string first = join(evidence, "\n");  // later errors may be its effects
      for (std::string& line : evidence) line = in_users_terms(line, *job.plan);
      evidence.push_back(full_log(failure->command + "\n\n" + failure->output));
      return explained(
          job.source.empty()
              ? error("link-failed", job.plan->job.name + " does not link", evidence)
              : error("compile-failed", job.source + " does not compile" + error_count_text(failure->output), evidence),
          first);
    }
    return std::nullopt;
  }

  const Machine& machine_;
  int width_;
  size_t finished_ = 0;
  TempFolder scratch_ = make_scratch();
  std::vector<Job> jobs_;
};

/// What the cache has of a module.
struct CachedParts {
  std::vector<std::optional<Compiled>> units;
  std::optional<BuiltModule> module;
};

CachedParts find_parts(const ModuleJob& job, int jobs) {
  CachedParts parts;
  std::vector<Compiled> ready;
  in_parallel(job.units, jobs, &find_compiled, [&](const CompileJob& /*unit*/, auto& found) {
    parts.units.push_back(found.get());
    if (parts.units.back()) ready.push_back(*parts.units.back());
  });
  if (ready.size() == parts.units.size()) parts.module = find_linked(job, ready);
  return parts;
}

/// Of several builds of the same sources, such as the ranks of a job, one compiles and links while the others wait.
std::unique_ptr<FileLock> lead_build(const std::vector<ModulePlan>& plans) {
  Key key;
  for (const ModulePlan& plan : plans) {
    key.add("module", plan.job.name);
    for (const CompileJob& unit : plan.job.units)
      key.add("command", command_key(unit)).add("content", sha256_file(unit.project / unit.source));
  }
  return lead_or_wait("build", key.hex(), [] { progress("waiting for another cuext, which builds the same sources"); });
}

}  // namespace

std::vector<BuiltModule> build_modules(const std::vector<ModulePlan>& plans, const Machine& machine, int jobs,
                                       const std::function<void()>& nearly_done) {
  std::vector<CachedParts> cached;
  for (const ModulePlan& plan : plans) cached.push_back(find_parts(plan.job, jobs));
  const bool is_all_there =
      std::all_of(cached.begin(), cached.end(), [](const CachedParts& parts) { return parts.module.has_value(); });
  const std::unique_ptr<FileLock> lead = is_all_there ? nullptr : lead_build(plans);
  Schedule schedule(machine, jobs);
  std::vector<BuiltModule> modules(plans.size());
  std::map<size_t, size_t> link_jobs;
  for (size_t i = 0; i < plans.size(); ++i) {
    CachedParts parts = cached[i].module ? std::move(cached[i]) : find_parts(plans[i].job, jobs);
    if (parts.module) {
      modules[i] = std::move(*parts.module);
    } else {
      link_jobs[i] = schedule.add(plans[i], parts.units);
    }
  }
  if (!link_jobs.empty()) schedule.run_all(nearly_done);
  for (const auto& [plan, number] : link_jobs) modules[plan] = schedule.result(number);
  return modules;
}

}  // namespace cuext
