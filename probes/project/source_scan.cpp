#include "probes/project/source_scan.hpp"

#include <cctype>

#include "probes/support/files.hpp"

namespace cuext {
namespace {

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Splits source text into identifiers and the punctuation between them.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) {}

  /// Empty at the end. A literal comes back as a lone quote or digit.
  std::string_view next() {
    skip_blanks();
    if (rest_.empty()) return {};
    const char first = rest_[0];
    if (first == '"' || first == '\'') return take(quoted_length()).substr(0, 1);
    if (!is_word(first)) return take(rest_.starts_with("::") || rest_.starts_with("->") ? 2 : 1);
    size_t length = 1;
    while (length < rest_.size() && (is_word(rest_[length]) || (is_digit(first) && rest_[length] == '\''))) ++length;
    const std::string_view word = take(length);
    if (word.ends_with('R') && word.size() <= 3 && rest_.starts_with('"')) {  // R"tag(...)tag"
      skip_past(fmt::format("){}\"", rest_.substr(1, rest_.find('(') - 1)));
      return "\"";
    }
    return is_digit(first) ? word.substr(0, 1) : word;
  }

  /// The name in the <...> or "..." that comes next, if one does.
  std::string_view header_name() {
    skip_blanks();
    if (!rest_.starts_with('<') && !rest_.starts_with('"')) return {};
    take(1);
    const std::string_view name = take(rest_.find_first_of(">\"\n"));
    take(1);
    return name;
  }

 private:
  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_past(std::string_view end) {
    take(rest_.find(end));
    take(end.size());
  }

  void skip_blanks() {
    for (;;) {
      take(rest_.find_first_not_of(" \t\r\n\f\v\\"));
      if (!rest_.starts_with("//") && !rest_.starts_with("/*")) return;
      skip_past(take(2) == "//" ? "\n" : "*/");
    }
  }

  /// Ends at the line's end too, for the stray apostrophe in an #error or a disabled block.
  size_t quoted_length() const {
    size_t at = 1;
    while (at < rest_.size() && rest_[at] != rest_[0] && rest_[at] != '\n') at += rest_[at] == '\\' ? 2 : 1;
    return at + 1;
  }

  std::string_view rest_;
};

Strings scan(std::string_view text, SourceNames& into) {
  Strings includes;
  Lexer lexer(text);
  std::string_view previous;
  std::string_view before_previous;
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (previous == "#" && token == "include") {
      if (const std::string_view name = lexer.header_name(); !name.empty()) includes.emplace_back(name);
    } else if (is_word(token[0]) && !is_digit(token[0]) && previous != "." && previous != "->") {
      into.names.emplace(token);
      if (previous == "::") into.qualified.insert(fmt::format("{}::{}", before_previous, token));
    }
    before_previous = previous;
    previous = token;
  }
  into.includes.insert(includes.begin(), includes.end());
  return includes;
}

}  // namespace

void scan_text(std::string_view text, SourceNames& into) { scan(text, into); }

std::string tidy_path(const fs::path& root, const fs::path& path) {
  const fs::path tidy = path.lexically_normal();
  return tidy == path || same_file(root / tidy, root / path) ? tidy : path;
}

SourceNames scan_sources(const fs::path& root, const Strings& files, const Strings& include_dirs) {
  SourceNames found;
  std::set<fs::path> visited;
  Strings pending = files;
  while (!pending.empty()) {
    const fs::path file = tidy_path(root, pending.back());
    pending.pop_back();
    if (!is_file(root / file) || !visited.insert(real_path(root / file)).second) continue;
    found.files.insert(file);
    for (const std::string& name : scan(read_file(root / file).value_or(""), found)) {
      pending.push_back(file.parent_path() / name);
      for (const std::string& folder : include_dirs) pending.push_back(fs::path(folder) / name);
    }
  }
  return found;
}

}  // namespace cuext
