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

std::optional<std::string> try_loading(const Python& python, const std::string& name, const fs::path& root,
                                       const std::string& file) {
  const std::string key = Key()
                              .add("name", name)
                              .add("binary", sha256_file(root / file))
                              .add("torch", torch_identity(python))
                              .add("libraries", env_var("LD_LIBRARY_PATH"))
                              .hex();
  if (recall("loads", key) == true) return std::nullopt;
  const HelperReply reply = call_helper({.python = python.executable,
                                         .script = "cuext_load_module",
                                         .request = {{"name", name}, {"root", root}, {"file", root / file}}});
  const std::string problem = reply.answer.is_string() ? reply.answer.get<std::string>() : reply.outcome.problem();
  if (!problem.empty()) return replace_all(problem, root.string() + "/", "");
  remember("loads", key, true);
  return std::nullopt;
}

}  // namespace cuext
