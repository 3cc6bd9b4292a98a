#include "cli/targets/credentials.hpp"

#include <cstdlib>
#include <cstring>

#include "probes/platform/system.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

bool may_hold_secret(const std::string& word) {
  return word.find_first_of("@?#") != std::string::npos && !is_present(word);
}

}  // namespace

UrlParts UrlParts::of(const std::string& text) {
  UrlParts parts;
  parts.start = text.substr(0, Pattern(R"((-[\w-]*[= ])?\s*([\w+]*:/+|(https?)?//)?)").length_at(text).value_or(0));
  std::string rest = text.substr(parts.start.size());
  // A password may have been pasted with a / ? or # in it. Only after a proper host is an @ part of the path.
  const Strings proper =
      Pattern(R"(^([^/?#]*@)?(?:localhost|[\w-]+(?:\.[\w-]+)+|\[[\w:.%]+\])(?::\d+)?(?:[/?#]|$))").groups(rest);
  const size_t host = parts.start.ends_with("///") ? 0 : proper.empty() ? rest.rfind('@') + 1 : proper[0].size();
  if (host > 0) parts.userinfo = rest.substr(0, host - 1);
  rest.erase(0, host);
  parts.place = rest.substr(0, rest.find_first_of("?#"));
  parts.query = rest.substr(parts.place.size());
  return parts;
}

std::string redacted(std::string text, const std::string& word) {
  if (!may_hold_secret(word)) return text;
  const UrlParts parts = UrlParts::of(word);
  if (parts.query.size() > 1) text = replace_all(text, parts.query, parts.query.substr(0, 1) + "****");
  return parts.userinfo.empty() ? text : replace_all(text, parts.userinfo + "@", "****@");
}

void hide_credentials(int argc, char** argv) {
  bool is_another_program = false;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    is_another_program = is_another_program || word == "--";
    if ((is_another_program && !contains(word, "://")) || !may_hold_secret(word)) continue;
    const UrlParts parts = UrlParts::of(word);
    std::memset(argv[i] + parts.start.size(), '*', parts.userinfo.size());
    if (!parts.query.empty()) std::memset(argv[i] + word.size() - parts.query.size() + 1, '*', parts.query.size() - 1);
  }
  if (!auth_variable()) return;
  char* value = std::getenv(kAuthVariable);
  std::memset(value, '*', std::strlen(value));  // /proc shows the environment that the process started with
  set_env_var(kAuthVariable, std::nullopt);
}

const std::optional<std::string>& auth_variable() {
  static const std::optional<std::string> value = env_var_if_set(kAuthVariable);
  return value;
}

}  // namespace cuext
