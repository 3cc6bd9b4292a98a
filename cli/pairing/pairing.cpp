#include "cli/pairing/pairing.hpp"

#include <tuple>

#include "cli/pairing/checks.hpp"
#include "cli/pairing/targets.hpp"
#include "presets/presets.hpp"

namespace cuext {
namespace {

/// How far a candidate came. When all fail, the one that came furthest shows the real obstacle.
enum class Reached { kNothing, kToolkit, kAnyCompiler, kCompiler, kTrial };

struct Rejection {
  Finding finding;
  Reached reached;
  bool expected;               // the environment chose this tool, so its user should hear that it lost
  const Toolkit* paired_with;  // null if the toolkit itself lost
};

/// The user's choices keep their order; among the rest, `better` comes first.
template <typename Tool, typename Better>
std::vector<Tool> by_preference(std::vector<Tool> tools, Better better) {
  const auto found = std::stable_partition(tools.begin(), tools.end(),
                                           [](const Tool& tool) { return tool.origin.kind != Origin::Kind::kFound; });
  std::stable_sort(found, tools.end(), better);
  return tools;
}

bool is_expected(const Origin& origin) { return origin.kind == Origin::Kind::kEnvironment; }

class Search {
 public:
  Search(const Machine& machine, const std::optional<Setting>& archs, const TryPairing& trial)
      : machine_(machine), archs_(archs), trial_(trial) {
    const int minor = torch_cuda(machine).minor;
    toolkits_ = by_preference(machine.toolkits, [&](const Toolkit& a, const Toolkit& b) {
      return std::abs(a.version.minor - minor) < std::abs(b.version.minor - minor);
    });
    compilers_ = by_preference(machine.compilers, [](const HostCompiler& a, const HostCompiler& b) {
      return std::tuple(a.family == "gcc", a.version) > std::tuple(b.family == "gcc", b.version);
    });
  }

  Verdict run() {
    for (const Toolkit& toolkit : toolkits_) {
      if (const std::optional<Finding> veto = check_toolkit(machine_, toolkit)) {
        reject(*veto, toolkit.problem.empty() ? Reached::kToolkit : Reached::kNothing, toolkit.origin, nullptr);
        continue;
      }
      const ArchChoice choice = choose_archs(archs_, machine_.driver, toolkit);
      if (has_error(choice.findings)) {
        reject(choice.findings.back(), Reached::kToolkit, toolkit.origin, nullptr);
        continue;
      }
      Pairing pairing{toolkit,
                      {},
                      limits_for(torch_version(machine_), toolkit.version),
                      choice.archs,
                      choice.origin,
                      choice.is_default,
                      "toolchain"};
      if (find_compiler(toolkit, pairing)) return success(toolkit, pairing, choice.findings);
    }
    return failure();
  }

 private:
  void reject(const Finding& finding, Reached reached, const Origin& origin, const Toolkit* paired_with) {
    rejections_.push_back({finding, reached, is_expected(origin), paired_with});
  }

  bool find_compiler(const Toolkit& toolkit, Pairing& pairing) {
    Strings flags = gencode_flags(pairing.archs);
    flags.push_back(fmt::format("-std=c++{}", pairing.limits.usual_standard));
    append(flags, machine_.inherited_nvcc_flags);
    if (compilers_.empty()) {
      reject(error("host-compiler-missing", "found no g++ or clang++"), Reached::kAnyCompiler, {}, &toolkit);
    }
    for (const HostCompiler& compiler : compilers_) {
      if (const std::optional<Finding> veto = check_compiler(machine_, toolkit, compiler)) {
        reject(*veto, compiler.problem.empty() ? Reached::kCompiler : Reached::kAnyCompiler, compiler.origin, &toolkit);
        continue;
      }
      const Trial trial = trial_(toolkit, compiler, flags);
      if (trial.passed) {
        pairing.compiler = compiler;
        return true;
      }
      reject(error(recognise(trial.output, "trial-compile-failed"),
                   fmt::format("nvcc {} ({}) fails a trial compile with {} ({}, from {})", toolkit.version.release(),
                               toolkit.nvcc, compiler.title(), compiler.path, compiler.origin.label),
                   first_error(trial.output)),
             Reached::kTrial, compiler.origin, &toolkit);
    }
    return false;
  }

  const Rejection& furthest(const std::function<bool(const Rejection&)>& counts) const {
    return *std::max_element(rejections_.begin(), rejections_.end(), [&](const Rejection& a, const Rejection& b) {
      return std::tuple(counts(a), a.reached) < std::tuple(counts(b), b.reached);
    });
  }

  Verdict success(const Toolkit& chosen, const Pairing& pairing, const Findings& arch_findings) const {
    Verdict verdict{pairing, {}, {}};
    const auto warn = [&](const Rejection& rejection, const fs::path& replacement) {
      verdict.findings.push_back(rejection.finding.as(Severity::kWarning));
      verdict.findings.back().evidence.push_back(fmt::format("cuext uses {} instead", replacement));
    };
    for (const Rejection& rejection : rejections_) {
      verdict.passed_over.push_back(rejection.finding.summary);
      if (rejection.expected && rejection.paired_with == nullptr) warn(rejection, chosen.nvcc);
      if (rejection.expected && rejection.paired_with == &chosen) warn(rejection, pairing.compiler.path);
    }
    for (const Toolkit* toolkit = toolkits_.data(); toolkit != &chosen; ++toolkit) {  // those that no compiler suited
      const auto with_it = [&](const Rejection& rejection) { return rejection.paired_with == toolkit; };
      if (is_expected(toolkit->origin) && with_it(furthest(with_it))) warn(furthest(with_it), chosen.nvcc);
    }
    append(verdict.findings, arch_findings);
    if (const Version wanted = torch_cuda(machine_); wanted.major != 0 && wanted.minor != chosen.version.minor) {
      verdict.findings.push_back(
          note("cuda-torch-mismatch", fmt::format("nvcc is CUDA {} and torch's is {}, which works for most extensions",
                                                  chosen.version.release(), wanted.release())));
    }
    return verdict;
  }

  Verdict failure() const {
    Verdict verdict;
    if (rejections_.empty()) {
      verdict.findings = {with_toolkit_command(
          error("cuda-toolkit-missing", "found no nvcc",
                {"looked in CUDA_HOME, CUDA_PATH, PATH, the Python environment, /usr/local/cuda* and /opt/cuda*"}),
          machine_)};
      return verdict;
    }
    const Rejection& obstacle = furthest([](const Rejection&) { return true; });
    verdict.findings = {obstacle.finding};
    for (const Rejection& other : rejections_) {
      if (&other != &obstacle) verdict.findings[0].evidence.push_back("also: " + other.finding.summary);
    }
    return verdict;
  }

  const Machine& machine_;
  const std::optional<Setting>& archs_;
  const TryPairing& trial_;
  std::vector<Toolkit> toolkits_;
  std::vector<HostCompiler> compilers_;
  std::vector<Rejection> rejections_;
};

}  // namespace

Limits limits_for(const Version& torch, const Version& nvcc) {
  static const Json rows = load_preset("pairings").at("limit");
  Limits limits;
  for (const Json& row : rows) {
    if (torch < Version::parse(row.value("torch", "")) || nvcc < Version::parse(row.value("nvcc", ""))) continue;
    limits.oldest_standard = std::max(limits.oldest_standard, row.value("oldest_standard", 0));
    limits.usual_standard = std::max({limits.usual_standard, limits.oldest_standard, row.value("usual_standard", 0)});
    limits.oldest_gcc = std::max(limits.oldest_gcc, row.value("oldest_gcc", 0));
  }
  return limits;
}

Verdict choose_pairing(const Machine& machine, const std::optional<Setting>& archs, const TryPairing& trial) {
  if (archs && archs->origin.kind == Origin::Kind::kNamed) parse_named_archs(*archs, machine.driver);
  return Search(machine, archs, trial).run();
}

}  // namespace cuext
