#include "cli/compile/step_cache.hpp"

#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

struct StepResult {
  Strings blobs;
  std::string output;
};
CUEXT_JSON(StepResult, blobs, output)

}  // namespace

CachedStep::CachedStep(std::string command, const std::set<std::string>& files, const fs::path& project,
                       const std::string& tools) {
  // A file's name differs with the folder and with the number of archs, so its place in the command stands for it.
  std::map<size_t, std::string> in_order;
  for (const std::string& file : files) in_order[command.find(file + '"')] = file;
  Key key;
  for (const auto& [place, file] : in_order) {
    command = replace_all(command, file + '"', "\"");
    if (is_file(file)) {
      key.add("input", sha256_file(file));
    } else if (!file.ends_with(".gpu") && !file.ends_with(".cudafe1.c")) {  // no step reads these
      outputs_.emplace_back(file);
    }
  }
  key_ = key.add("command", replace_all(command, project.string(), ".")).add("tools", tools).hex();
}

std::optional<Outcome> CachedStep::restore() const {
  const std::optional<StepResult> result = read_as<StepResult>(recall("steps", key_));
  if (!result || result->blobs.size() != outputs_.size()) return std::nullopt;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const std::optional<fs::path> blob = find_blob(result->blobs[i]);
    const std::optional<std::string> content = blob ? read_file(*blob) : std::nullopt;
    if (!content) return std::nullopt;
    write_file(outputs_[i], *content);
  }
  Outcome outcome;
  outcome.output = result->output;
  return outcome;
}

void CachedStep::store(const Outcome& outcome) const {
  if (!std::all_of(outputs_.begin(), outputs_.end(), is_file)) return;
  StepResult result{{}, outcome.output};
  for (const fs::path& file : outputs_) result.blobs.push_back(store_blob(file));
  remember("steps", key_, result);
}

}  // namespace cuext
