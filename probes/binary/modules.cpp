#include "probes/binary/modules.hpp"

#include "probes/support/cache.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/helper.hpp"
#include "probes/support/system.hpp"

namespace cuext {

std::vector<Lookup> locate_modules(const Python& python, const std::optional<Strings>& names, const Strings& folders) {
  const HelperReply reply =
      call_helper({.python = python.executable,
                   .script = "cuext_locate_modules",
                   .request = {{"names", names.value_or(Strings{})}, {"everything", !names}, {"folders", folders}}});
  if (!reply.answer.is_array()) throw std::runtime_error("searching Python's path failed: " + reply.outcome.problem());
  return reply.answer;
}

Loader::~Loader() {
  std::error_code ignored;
  if (reply_.valid()) fs::remove_all(scratch_.path(), ignored);  // which tells the script to give up
}

void Loader::prepare() {
  if (reply_.valid()) return;
  const HelperCall call{.python = python_.executable,
                        .script = "cuext_load_module",
                        .request = {{"list", scratch_.path() / "modules.json"}, {"seconds", work_limit().count()}},
                        .limit = std::chrono::seconds(0)};
  reply_ = std::async(std::launch::async, call_helper, call);
}

Strings Loader::load(const std::vector<ModuleFile>& modules) {
  std::vector<ModuleFile> untried;
  std::vector<std::pair<size_t, std::string>> keys;
  for (size_t i = 0; i < modules.size(); ++i) {
    Key key;
    key.add("name", modules[i].name).add("binary", sha256_file(modules[i].file));
    key.add("torch", torch_identity(python_)).add("libraries", env_var("LD_LIBRARY_PATH"));
    if (recall("loads", key.hex()) == true) continue;
    untried.push_back(modules[i]);
    keys.emplace_back(i, key.hex());
  }
  Strings problems(modules.size());
  if (untried.empty()) return problems;
  prepare();
  write_json(scratch_.path() / "modules.json", untried);
  const HelperReply reply = reply_.get();
  const Strings answers = read_as<Strings>(reply.answer).value_or(Strings(untried.size(), reply.outcome.problem()));
  for (size_t i = 0; i < untried.size(); ++i) {
    problems[keys[i].first] = replace_all(answers.at(i), untried[i].root.string() + "/", "");
    if (answers[i].empty()) remember("loads", keys[i].second, true);
  }
  return problems;
}

}  // namespace cuext
