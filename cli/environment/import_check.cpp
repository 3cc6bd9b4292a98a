#include "cli/environment/import_check.hpp"

#include "cli/explain/explain.hpp"
#include "cli/findings/progress.hpp"
#include "probes/machine/driver.hpp"
#include "probes/platform/files.hpp"
#include "probes/storage/helper.hpp"

namespace cuext {
namespace {

std::vector<ImportFailure> check_folder(const fs::path& root, Strings scripts, bool are_modules,
                                        const Strings& stand_ins, const Python& python) {
  const StatusLine status;
  ImportFrame last{scripts.at(0), 0};
  const auto note_place = [&](std::string_view line) {
    const Json place = Json::parse(after(line, "cuext imports ").value_or(""), nullptr, false);
    if (place.is_array()) last = {place.at(0).get<std::string>(), place.at(1)};
  };
  const HelperReply reply = call_helper(
      {.python = python.executable,
       .script = "cuext_check_imports",
       .request = {{"root", root}, {"scripts", scripts}, {"are_modules", are_modules}, {"stand_ins", stand_ins}},
       .limit = 5 * work_limit(),
       .on_line = note_place,
       .on_wait = [&] { status.show("importing " + place_of(last.file, last.line, root)); }});
  if (reply.answer.is_array()) return reply.answer;
  std::erase(scripts, last.file.string());
  std::vector<ImportFailure> failures =
      scripts.empty() ? std::vector<ImportFailure>{} : check_folder(root, scripts, are_modules, stand_ins, python);
  const std::optional<std::string> signal = signal_name(reply.outcome.status - 128);
  const bool has_crashed = signal && !reply.outcome.timed_out;
  failures.push_back({.script = last.file,
                      .message = has_crashed ? "Python died of " + *signal : reply.outcome.problem(),
                      .frames = {last}});
  return failures;
}

/// Again for each package that needs a GPU, with a stand-in for it. Then only what lacks for sure is a failure.
std::vector<ImportFailure> check_past_gpu(const fs::path& root, const Strings& scripts, bool are_modules,
                                          const Python& python) {
  std::vector<ImportFailure> all;
  Strings stand_ins;
  for (size_t before = 1; before != stand_ins.size();) {
    before = stand_ins.size();
    for (const ImportFailure& each : check_folder(root, scripts, are_modules, stand_ins, python)) {
      if (before == 0 || each.wants_gpu || !each.module.empty() || each.message.starts_with("ImportError"))
        all.push_back(each);
      const std::string package = each.wants_gpu && probe_driver().gpus.empty() ? each.package(python) : "";
      if (!package.empty() && !has(stand_ins, package)) stand_ins.push_back(package);
    }
  }
  return all;
}

}  // namespace

std::string ImportFailure::package(const Python& python) const {
  std::string name;
  for (const ImportFrame& frame : frames) {
    const auto holds_it = [&](const std::string& site) { return is_within(frame.file, site); };
    const auto site = std::ranges::find_if(python.install_dirs, holds_it);
    const std::string top =
        site == python.install_dirs.end() ? "" : frame.file.lexically_relative(*site).begin()->stem().string();
    if (top != "torch" && !top.empty()) name = top;
  }
  return name.empty() ? binary : name;
}

std::vector<ImportFailure> check_imports(const fs::path& root, const Strings& scripts, const Strings& modules,
                                         const Python& python) {
  std::map<fs::path, Strings> by_folder;
  for (const fs::path script : scripts)
    by_folder[has(modules, script.string()) ? "" : script.parent_path()].push_back(script);
  std::vector<ImportFailure> failures;
  for (const auto& entry : by_folder) {
    for (const ImportFailure& each : check_past_gpu(root, entry.second, entry.first.empty(), python)) {
      const auto is_same = [&](const ImportFailure& other) {
        return other.script == each.script && other.message == each.message;
      };
      if (std::none_of(failures.begin(), failures.end(), is_same)) failures.push_back(each);
    }
  }
  return failures;
}

Finding import_finding(const ImportFailure& failure, const fs::path& root) {
  const std::string script = place_of(failure.script, 0, root);
  Finding finding = error("script-import-failed", fmt::format("{} can't start: {}", script,
                                                              failure.message.substr(0, failure.message.find('\n'))));
  const std::vector<ImportFrame>& frames = failure.frames;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (i == 0 || i + 3 >= frames.size())
      finding.evidence.push_back((i == 0 ? "at " : "through ") + place_of(frames[i].file, frames[i].line, root));
  }
  if (!failure.is_absent_module()) return explained(finding, failure.message);
  return finding.with_fix(fmt::format(
      "Install the package that has {} into this environment, and run this again. cuext does not guess its name.",
      failure.module));
}

}  // namespace cuext
