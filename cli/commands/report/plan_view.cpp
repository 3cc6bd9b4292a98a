#include "cli/commands/report/plan_view.hpp"

namespace cuext {
namespace {

constexpr std::array<const char*, 8> kStepNames = {"environment", "torch",     "submodule", "index",
                                                   "package",     "extension", "script",    "left out"};
constexpr size_t kListWidth = 90;

const char* name_of_step(const PlanStep& step) { return kStepNames.at(static_cast<size_t>(step.kind)); }

}  // namespace

Rows plan_rows(const std::vector<PlanStep>& plan) {
  Rows rows;
  std::string file;  // whose packages the last row lists
  for (const PlanStep& step : plan) {
    const bool is_package = step.kind == PlanStep::Kind::kPackage;
    if (is_package && step.is_done) continue;
    if (is_package && !step.needs_yes && !contains(step.why, " ")) {
      const std::string place = step.why.substr(0, step.why.rfind(':'));
      if (std::exchange(file, place) != place) {
        rows.emplace_back("packages", fmt::format("from {}: {}", place, step.what));
      } else if (rows.back().second.size() + step.what.size() > kListWidth) {
        rows.emplace_back("", step.what);
      } else {
        rows.back().second += "  " + step.what;
      }
      continue;
    }
    file.clear();
    rows.emplace_back(step.needs_yes ? "needs a yes" : name_of_step(step),
                      step.why.empty() ? step.what : fmt::format("{} ({})", step.what, step.why));
  }
  return rows;
}

Json plan_json(const std::vector<PlanStep>& plan) {
  Json steps = Json::array();
  for (const PlanStep& step : plan) {
    steps.push_back({{"kind", replace_all(name_of_step(step), " ", "-")},
                     {"what", step.what},
                     {"why", text_or_null(step.why)},
                     {"needs_yes", step.needs_yes},
                     {"done", step.is_done}});
  }
  return steps;
}

}  // namespace cuext
