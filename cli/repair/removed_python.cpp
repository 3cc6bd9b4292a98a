#include "cli/repair/removed_python.hpp"

#include <set>

#include "probes/platform/files.hpp"
#include "probes/project/removed_names.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/helper.hpp"

namespace cuext {
namespace {

/// What is left to the user comes first, and in full: no patch shows it.
std::optional<Finding> removed_python_finding(const fs::path& root, const Json& answer) {
  const Strings by_hand = answer.at("by_hand");
  const Strings patched = answer.at("patched");
  const Strings unreadable = answer.at("unreadable");
  Strings counts;
  if (!patched.empty()) counts.push_back(counted(patched.size(), "place") + " that the patch repairs");
  if (!by_hand.empty()) counts.push_back(counted(by_hand.size(), "place") + " to change by hand");
  if (!unreadable.empty()) counts.push_back(counted(unreadable.size(), "file") + " that this Python can't read");
  if (counts.empty()) return std::nullopt;
  Strings evidence = by_hand;
  append(evidence, first_places(unreadable));
  append(evidence, first_places(patched));
  const Finding finding =
      warning("removed-python-api", fmt::format("{} has Python code that is out of date: {}", root, join(counts, ", ")),
              evidence);
  if (patched.empty()) return finding.with_fix("Change these places by hand, if your scripts reach them.");
  return finding.with_command({"cuext", "setup", "--print-patch"});
}

}  // namespace

RemovedPython find_removed_python(const fs::path& root, const Strings& files, const Python& python) {
  const fs::path real_root = real_path(root);
  std::set<std::string> names;
  for (const std::string& file : files) {
    const fs::path real = real_path(fs::path(file).is_absolute() ? fs::path(file) : real_root / file);
    if (is_within(real, real_root)) names.insert(real.lexically_relative(real_root));
  }
  if (names.empty()) return {};
  const TempFolder scratch = make_scratch();
  const HelperReply reply = call_helper(
      {.python = python.executable,
       .script = "cuext_removed_python",
       .request = {{"root", real_root}, {"files", names}, {"rules", removed_names()}, {"out", scratch.path()}}});
  if (!reply.answer.is_object()) {
    return {note("not-checked", fmt::format("the Python code of {} was not searched for removed names", root),
                 {reply.outcome.problem()})
                .with_fix("Check that the environment's Python runs."),
            {}};
  }
  RemovedPython result{removed_python_finding(root, reply.answer), {}};
  for (const auto& [name, copy] : reply.answer.at("copies").get<std::map<std::string, std::string>>())
    result.texts[real_root / name] = read_file(copy).value();
  return result;
}

}  // namespace cuext
