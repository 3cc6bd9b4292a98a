#include "probes/source/source_scan.hpp"

#include <map>

#include "probes/platform/files.hpp"
#include "probes/source/lexer.hpp"
#include "probes/storage/input.hpp"

namespace cuext {
namespace {

void note_tested(std::string_view condition, SourceNames& into) {
  Lexer lexer(condition);
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (is_identifier(token)) into.tested.emplace(token);
  }
}

Strings scan(std::string_view text, SourceNames& into) {
  Strings includes;
  Lexer lexer(text);
  std::string_view previous;
  std::string_view before_previous;
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if ((previous == "#" && token == "include") || (previous == "__has_include" && token == "(")) {
      includes.emplace_back(lexer.header_name());
    } else if (previous == "#" && (token.starts_with("if") || token == "elif")) {
      note_tested(lexer.rest_of_line(), into);
    } else if (token == "<" && previous == "<" && before_previous == "<") {
      into.names.emplace("<<<");
    } else if (is_identifier(token) && (previous == "." || previous == "->")) {
      into.qualified.insert(std::string(".").append(token));
      if (Lexer ahead = lexer; ahead.next() == "(" && ahead.next() != ")")
        into.qualified.insert(fmt::format(".{}(", token));
    } else if (is_identifier(token)) {
      into.names.emplace(token);
      if (previous == "::") into.qualified.insert(std::string(before_previous).append("::").append(token));
      if (previous == "namespace") into.qualified.insert(std::string("namespace ").append(token));
      if (previous == "define" && before_previous == "#") into.macros.emplace(token);
    }
    before_previous = previous;
    previous = token;
  }
  into.includes.insert(includes.begin(), includes.end());
  return includes;
}

/// Takes an #include in a comment too, which does no harm and needs no lexing of the rest.
Strings scan_includes(std::string_view text, SourceNames& /*into*/) {
  constexpr std::string_view kWord = "include";
  Strings includes;
  for (size_t at = text.find(kWord); at != std::string_view::npos; at = text.find(kWord, at + 1)) {
    Lexer lexer(text.substr(at + kWord.size() + (text.substr(0, at).ends_with("__has_") ? 1 : 0)));
    if (const std::string_view name = lexer.header_name(); !name.empty()) includes.emplace_back(name);
  }
  return includes;
}

SourceNames follow_includes(const fs::path& root, Strings pending, const Strings& include_dirs,
                            Strings (*read)(std::string_view, SourceNames&)) {
  SourceNames found;
  std::set<std::string> seen;
  std::set<fs::path> visited;
  std::map<std::string, bool> exists;
  const auto is_there = [&](const std::string& place) {
    const auto known = exists.find(place);
    return (known != exists.end() ? known : exists.emplace(place, is_file(root / place)).first)->second;
  };
  while (!pending.empty()) {
    const std::string named = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(named).second || !is_there(named)) continue;
    const fs::path file = tidy_path(root, named);
    if (found.files.contains(file) || !visited.insert(real_path(root / file)).second) continue;
    found.files.insert(file);
    for (const std::string& name : read(read_source(root / file), found)) {
      Strings places = {file.parent_path() / name};
      for (const std::string& folder : include_dirs) places.push_back(fs::path(folder) / name);
      if (std::none_of(places.begin(), places.end(), is_there)) found.foreign.insert(name);
      append(pending, places);
    }
  }
  return found;
}

}  // namespace

bool matches(const std::set<std::string>& names, const std::string& pattern) {
  if (!pattern.ends_with('*')) return names.contains(pattern);
  const std::string prefix = pattern.substr(0, pattern.size() - 1);
  const auto first = names.lower_bound(prefix);
  return first != names.end() && first->starts_with(prefix);
}

bool matches_any(const Strings& patterns, const std::string& name) {
  return std::any_of(patterns.begin(), patterns.end(), [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

bool SourceNames::mentions(const Strings& patterns) const {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return matches(names, pattern) || matches(qualified, pattern) || matches(includes, pattern);
  });
}

void scan_text(std::string_view text, SourceNames& into) { scan(text, into); }

std::string tidy_path(const fs::path& root, const fs::path& path) {
  const fs::path tidy = path.lexically_normal();
  return tidy == path || same_file(root / tidy, root / path) ? tidy : path;
}

SourceNames scan_sources(const fs::path& root, const Strings& files, const Strings& include_dirs) {
  return follow_includes(root, files, include_dirs, scan);
}

std::set<std::string> included_files(const fs::path& root, const Strings& files, const Strings& include_dirs) {
  return follow_includes(root, files, include_dirs, scan_includes).files;
}

}  // namespace cuext
