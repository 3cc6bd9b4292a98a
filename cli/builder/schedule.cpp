#include "cli/builder/schedule.hpp"

#include "cli/builder/compile.hpp"
#include "cli/builder/invoke.hpp"
#include "cli/builder/link.hpp"
#include "cli/report/report.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/embedded.hpp"
#include "probes/support/system.hpp"
#include "probes/toolchain/trial.hpp"

namespace cuext {
namespace {

constexpr std::uint64_t kMemoryPerJob = std::uint64_t{3} << 30;  // nvcc with torch's full headers peaks at 2.8 GB

/// Compilers name files relative to the project; the user knows them under their own folder.
std::string in_users_terms(const std::string& line, const Order& order) {
  const std::string file = line.substr(0, line.find_first_of(":("));
  if (file.empty() || fs::path(file).is_absolute() || !is_file(order.job.project / file)) return line;
  return (order.folder / file).lexically_normal().string() + line.substr(file.size());
}

/// A generated CMake project with a numbered job for each compile and link.
class Schedule {
 public:
  /// `units` has a value for each source that is already compiled. Returns the number of the link job.
  size_t add(const Order& order, const std::vector<std::optional<Compiled>>& units) {
    Json inputs = Json::array();
    std::string compiles;
    for (size_t i = 0; i < units.size(); ++i) {
      if (units[i]) {
        inputs.push_back(*units[i]);
        continue;
      }
      const size_t number = add_job(order, order.job.units[i].source, {{"compile", order.job.units[i]}});
      inputs.push_back(file(number, "result"));
      compiles += fmt::format(" {}", number);
    }
    const size_t number = add_job(order, "", {{"link", order.job}, {"inputs", inputs}});
    script_ += fmt::format("cuext_module({}{})\n", number, compiles);
    return number;
  }

  void run_all(const Machine& machine, int jobs) const {
    const fs::path& root = scratch_.path();
    write_file(root / "jobs.cmake", embedded_file("presets/cmake/jobs.cmake"));
    write_file(root / "CMakeLists.txt", script_);
    fs::create_symlink(own_executable(), root / "cuext");
    const fs::path ninja = plain_alias(machine.ninja.path, root / "links");
    const Outcome configured = run({.argv = {machine.cmake.path, "-S", root, "-B", root / "build", "-GNinja",
                                             "-DCMAKE_MAKE_PROGRAM=" + ninja.string()},
                                    .env = {{"CMAKE_TOOLCHAIN_FILE", std::nullopt}}});
    if (!configured.ok()) throw Stop(error("internal-error", "CMake failed", last_lines(configured.output, 8)));

    progress(fmt::format("running {} jobs, {} at a time", jobs_.size(), jobs));
    const auto started = std::chrono::steady_clock::now();
    const auto show = [&](std::string_view line) {
      const std::optional<long> number = parse_number(after(line, "] job ").value_or(""));
      if (!number || !is_file(file(*number, "result"))) return;
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
      const Job& job = jobs_.at(*number);
      progress(fmt::format("{} {:5.1f} s  {}", line.substr(0, line.find(']') + 1), elapsed.count(),
                           job.source.empty() ? "linked " + job.order->job.name : "compiled " + job.source));
    };
    const Outcome built = run({.argv = {machine.ninja.path, "-C", root / "build", "-j", std::to_string(jobs)},
                               .env = {{"NINJA_STATUS", "[%f/%t] "}, {"CUEXT_CACHE_DIR", cache_root()}},
                               .on_line = show});
    if (!built.ok()) throw Stop(explain(built));
  }

  BuiltModule result(size_t number) const { return read_json(file(number, "result")); }
  bool empty() const { return jobs_.empty(); }

 private:
  struct Job {
    const Order* order;
    std::string source;  // empty for the link
  };

  fs::path file(size_t number, const char* kind) const { return scratch_.path() / fmt::format("{}.{}", number, kind); }

  size_t add_job(const Order& order, const std::string& source, const Json& description) {
    write_json(file(jobs_.size(), "json"), description);
    jobs_.push_back({&order, source});
    return jobs_.size() - 1;
  }

  Finding explain(const Outcome& ninja) const {
    for (size_t number = 0; number < jobs_.size(); ++number) {
      const std::optional<ToolFailure> failure = read_as<ToolFailure>(read_json(file(number, "failure")));
      if (!failure) continue;
      const Job& job = jobs_[number];
      Strings evidence = first_error(failure->output);
      const std::string id = recognise(join(evidence, "\n"), job.source.empty() ? "link-failed" : "compile-failed");
      for (std::string& line : evidence) line = in_users_terms(line, *job.order);
      evidence.push_back("full log: " + save_log(failure->command + "\n\n" + failure->output).string());
      return error(id, job.source.empty() ? job.order->job.name + " does not link" : job.source + " does not compile",
                   evidence);
    }
    Strings evidence = first_error(ninja.output);
    evidence.push_back("full log: " + save_log(ninja.output).string());
    return error("io-error", "the build stopped", evidence);
  }

  TempFolder scratch_ = make_scratch();
  std::string script_ = "cmake_minimum_required(VERSION 3.18)\nproject(modules NONE)\ninclude(jobs.cmake)\n";
  std::vector<Job> jobs_;
};

}  // namespace

std::vector<BuiltModule> build_modules(const std::vector<Order>& orders, const Machine& machine, int jobs) {
  Schedule schedule;
  std::vector<BuiltModule> modules(orders.size());
  std::map<size_t, size_t> link_jobs;
  for (size_t i = 0; i < orders.size(); ++i) {
    const ModuleJob& job = orders[i].job;
    std::vector<std::optional<Compiled>> units;
    std::vector<Compiled> ready;
    for (const CompileJob& unit : job.units) {
      units.push_back(find_compiled(unit));
      if (units.back()) ready.push_back(*units.back());
    }
    if (const std::optional<BuiltModule> known =
            ready.size() == units.size() ? find_linked(job, ready) : std::nullopt) {
      modules[i] = *known;
    } else {
      link_jobs[i] = schedule.add(orders[i], units);
    }
  }
  if (!schedule.empty()) schedule.run_all(machine, jobs);
  for (const auto& [order, number] : link_jobs) modules[order] = schedule.result(number);
  return modules;
}

int run_job(const fs::path& file) {
  const Json job = read_json(file);
  const auto beside = [&](const char* extension) { return fs::path(file).replace_extension(extension); };
  try {
    if (job.contains("compile")) {
      write_json(beside("result"), compile(job.at("compile"), beside("work")));
      return 0;
    }
    std::vector<Compiled> units;
    for (const Json& input : job.at("inputs")) {  // a result, or the file in which an earlier job left one
      units.push_back(input.is_string() ? read_json(input.get<std::string>()) : input);
    }
    write_json(beside("result"), link(job.at("link"), units, beside("work")));
    return 0;
  } catch (const ToolFailure& failure) {
    write_json(beside("failure"), failure);
    return 1;
  }
}

int default_job_count() {
  long count = std::min<long>(usable_cores(), static_cast<long>(usable_memory() / kMemoryPerJob));
  if (const long asked = parse_number(env_var("MAX_JOBS")).value_or(0); asked > 0) count = std::min(count, asked);
  return static_cast<int>(std::max(count, 1L));
}

}  // namespace cuext
