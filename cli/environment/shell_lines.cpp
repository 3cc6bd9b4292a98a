#include "cli/environment/shell_lines.hpp"

#include "cli/findings/finding.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/encoding.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

const Pattern kInstallHeading(
    R"(^#+ .*(install|set ?up|requirement|environment|dependenc|start|prerequisite|build|compil))",
    Pattern::Style::kAnyCase);

bool says_optional(const std::string& text) {
  static const Pattern optional(
      R"(\boptional|troubleshoot|trouble shoot|\bfaq\b|windows|\bmac ?os|docker|\bdevelop(ment|ers))",
      Pattern::Style::kAnyCase);
  return optional.is_in(text);
}

/// The commands of one line, and its comment.
std::pair<Strings, std::string> split_commands(const std::string& line) {
  Strings commands(1);
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char each = line[i];
    if (quote == 0 && each == '#' && (i == 0 || line[i - 1] == ' ' || line[i - 1] == '\t'))
      return {commands, line.substr(i)};
    const bool is_in_url = each == '&' && contains(commands.back(), "://") && line[i - 1] != ' ' &&
                           line[i - 1] != '&' && line[i + 1] != '&';
    if (quote == 0 && !is_in_url && std::string_view(";&|()").find(each) != std::string::npos &&
        !(each == '(' && commands.back().ends_with('$')) && !(each == ')' && contains(commands.back(), "$("))) {
      commands.emplace_back();
      continue;
    }
    if (each == '"' || each == '\'') quote = quote == 0 ? each : quote == each ? '\0' : quote;
    commands.back() += each;
  }
  return {commands, ""};
}

Strings command_words(const std::string& command) {
  static const Pattern before(R"(^([A-Za-z_]\w*=.*|[$>%!]|sudo|env|then|do|else|time)$)");
  static const Pattern redirection(R"(^\d?>)");
  Strings words = shell_split(command);
  words.erase(words.begin(), std::find_if(words.begin(), words.end(), [](auto& word) { return !before.is_in(word); }));
  words.erase(std::find_if(words.begin(), words.end(), [](auto& word) { return redirection.is_in(word); }),
              words.end());
  if (!words.empty() && words[0].starts_with('!')) words[0].erase(0, 1);
  return words;
}

/// Takes a page's or a script's lines one by one.
class LineReader {
 public:
  LineReader(bool is_script, bool has_install_section)
      : is_script_(is_script), has_install_section_(has_install_section) {}

  void add(const std::string& line, const std::string& place) {
    static const Pattern fence(R"(^\s*(>\s*)?(```|~~~)[^`]*$)");
    if (!is_script_ && fence.is_in(line)) {
      is_fenced_ = !is_fenced_;
      starts_block_ = true;
      after_optional_comment_ = false;
      if (!is_fenced_) after_optional_prose_ = false;
    } else if (is_script_ || is_fenced_) {
      add_code(line, place);
    } else {
      add_prose(line, place);
    }
  }

  std::vector<ShellLine> lines;

 private:
  void add_code(const std::string& line, const std::string& place) {
    const auto [commands, comment] = split_commands(line);
    if (commands.size() == 1 && trim(commands[0]).empty()) {
      after_optional_comment_ = says_optional(comment);
      return;
    }
    const bool is_optional = optional_level_ > 0 || after_optional_prose_ || after_optional_comment_ ||
                             says_optional(comment) || (has_install_section_ && install_level_ == 0);
    for (const std::string& command : commands) {
      const Strings words = command_words(command);
      if (!words.empty()) lines.push_back({words, place, std::exchange(starts_block_, false), is_optional});
    }
  }

  void add_prose(const std::string& line, const std::string& place) {
    if (const size_t level = line.find_first_not_of('#'); level != 0 && level != std::string::npos) {
      if (level <= optional_level_) optional_level_ = 0;
      if (level <= install_level_) install_level_ = 0;
      if (install_level_ == 0 && kInstallHeading.is_in(line)) install_level_ = level;
      if (optional_level_ == 0 && says_optional(line) && !contains(lower(line), "linux")) optional_level_ = level;
      after_optional_prose_ = false;
    } else if ((line.starts_with("    ") || line.starts_with('\t')) && !contains(line, "`")) {
      add_code(line, place);
    } else if (!trim(line).empty()) {
      after_optional_prose_ = says_optional(line) && !contains(lower(line), "linux");
      const Strings pieces = split(" " + replace_all(replace_all(line, "```", "`"), "``", "`") + " ", "`");
      for (size_t i = 1; i + 1 < pieces.size(); i += 2) {
        starts_block_ = true;
        add_code(pieces[i], place);
      }
      starts_block_ = true;
    }
  }

  bool is_script_;
  bool has_install_section_;
  size_t install_level_ = 0;  // of its heading
  bool is_fenced_ = false;
  bool starts_block_ = true;
  size_t optional_level_ = 0;  // of the heading that says so
  bool after_optional_prose_ = false;
  bool after_optional_comment_ = false;
};

}  // namespace

std::vector<fs::path> instruction_files(const fs::path& root) {
  const std::vector<Pattern> kinds = {
      Pattern(R"(^readme(\.(md|rst|txt))?$)"), Pattern(R"(^((docs?|assets)/)?(install|installation|setup)\.(md|rst)$)"),
      Pattern(R"(^((scripts?|tools)/)?([\w-]*[_-])?(install|setup|env|make|build|compile|init)([_-][\w-]*)?\.sh$)")};
  std::vector<fs::path> candidates;
  for (const char* folder : {"", "docs", "doc", "assets", "scripts", "script", "tools"})
    append(candidates, list_folder(root / folder));
  std::vector<fs::path> files;
  for (const Pattern& kind : kinds) {
    for (const fs::path& file : candidates) {
      const std::string name = lower(file.lexically_relative(root).string());
      if (kind.is_in(name) && !says_optional(name) && is_file(file)) files.push_back(file);
    }
  }
  return files;
}

std::vector<ShellLine> read_shell_lines(const fs::path& file, const fs::path& root) {
  const std::string text = replace_all(decode_text(read_script(file)), "\r\n", "\n");
  const bool is_readme = lower(file.stem().string()) == "readme";
  Strings prose = split(text, "\n");
  bool is_fenced = false;
  std::erase_if(prose, [&](const std::string& line) { return is_fenced = is_fenced != trim(line).starts_with("```"); });
  LineReader reader(file.extension() == ".sh",
                    is_readme && std::ranges::any_of(prose, [](auto& line) { return kInstallHeading.is_in(line); }));
  std::string joined;
  long number = 0;
  long first = 1;
  for (size_t start = 0; start <= text.size();) {
    const std::string line = text.substr(start, text.find('\n', start) - start);
    start += line.size() + 1;
    ++number;
    const bool goes_on = trim(line).ends_with('\\');
    joined += goes_on ? line.substr(0, line.rfind('\\')) + " " : line;
    if (!goes_on) reader.add(std::exchange(joined, ""), place_of(file, std::exchange(first, number + 1), root));
  }
  return reader.lines;
}

}  // namespace cuext
