#include "cli/targets/requirements_file.hpp"

#include "cli/findings/finding.hpp"
#include "cli/targets/credentials.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

const std::map<std::string, std::string> kShortOptions = {
    {"-r", "--requirement"}, {"-c", "--constraint"}, {"-e", "--editable"},       {"-i", "--index-url"},
    {"-f", "--find-links"},  {"-t", "--target"},     {"-C", "--config-settings"}};
/// Those that take a value, and that have no bearing on what is installed.
const Strings kIgnoredWithValue = {
    "--trusted-host",   "--no-binary",     "--only-binary", "--use-feature",     "--use-deprecated",  "--hash",
    "--install-option", "--global-option", "--target",      "--config-settings", "--prefix",          "--src",
    "--timeout",        "--retries",       "--proxy",       "--cache-dir",       "--upgrade-strategy"};
const Strings kIgnoredFlags = {"--pre", "--prefer-binary", "--require-hashes"};

bool takes_value(const std::string& flag) {
  return has(kIgnoredWithValue, flag) ||
         has(Strings{"--requirement", "--constraint", "--editable", "--index-url", "--extra-index-url", "--find-links"},
             flag);
}

/// pip expands only this form, and leaves one whose variable is unset.
std::string with_variables(std::string line) {
  static const Pattern variable(R"(\$\{[A-Z0-9_]+\})");
  for (size_t from = 0; const std::optional<Span> found = variable.find(line, from);) {
    const std::string text(found->in(line));
    const std::string value = env_var_if_set(text.substr(2, text.size() - 3)).value_or(text);
    line.replace(found->start, text.size(), value);
    from = found->start + value.size();
  }
  return line;
}

std::string without_comment(const std::string& line) {
  static const Pattern comment(R"((^|\s)#)");
  const std::optional<Span> found = comment.find(line);
  return trim(replace_all(line.substr(0, found ? found->start : line.size()), "\xC2\xA0", " "));
}

}  // namespace

bool is_index_option(const std::string& flag) {
  return has(Strings{"--index-url", "--extra-index-url", "--find-links", "--no-index"}, flag);
}

std::vector<PipOption> read_pip_options(const Strings& words) {
  std::vector<PipOption> options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-')) {
      options.push_back({"", word});
      continue;
    }
    const bool is_short = kShortOptions.contains(word.substr(0, 2));
    const size_t end = is_short ? 2 : std::min(word.find('='), word.size());
    PipOption option{is_short ? kShortOptions.at(word.substr(0, 2)) : word.substr(0, end), word.substr(end)};
    if (option.value.starts_with('=')) option.value.erase(0, 1);
    if (option.value.empty() && takes_value(option.flag) && i + 1 < words.size()) option.value = words[++i];
    options.push_back(option);
  }
  return options;
}

std::optional<std::pair<std::string, std::string>> read_conda_spec(const std::string& text) {
  static const Pattern spec(
      R"(^(?:[\w/.:-]+::)?([\w.+-]+)\s*(==?|\s)?\s*([\w.*+!|]*|[<>!~][\w.*+!<>=,|\s]*?)(?:[=\s]+[\w.*+]+)?$)");
  const Strings parts = spec.groups(trim(text));
  if (parts.empty()) return std::nullopt;
  const std::string version = replace_all(parts[2], " ", "");
  static const Pattern plain(R"(^\d+(\.\d+)*(\.?\*)?$)");
  static const Pattern range(R"(^([<>]=?|[!~]=)\d+(\.\d+)*(,([<>]=?|[!~]=)\d+(\.\d+)*)*$)");
  if (range.is_in(version)) return std::pair(lower(parts[0]), version);
  if (!plain.is_in(version)) return std::pair(lower(parts[0]), "");  // pip has no such versions
  const std::string numbers = join(split(version, ".*"), ".");
  return std::pair(lower(parts[0]), "==" + numbers + (parts[1] == "==" && numbers == version ? "" : ".*"));
}

void RequirementsReader::read_line(const std::string& line, const std::string& place, const fs::path& folder,
                                   bool is_constraint) {
  const std::string text = with_variables(without_comment(line));
  const std::optional<Span> first_option = Pattern(R"((^|\s)--?[a-zA-Z])").find(text);
  const size_t end = first_option ? first_option->start : text.size();
  std::vector<Requirement>& list = is_constraint ? found.constraints : found.wanted;
  if (end > 0) {
    std::string named = trim(text.substr(0, end));
    // As `conda list --export` writes it.
    if (Pattern(R"(^[\w.+-]+=[^=]*\w(=[\w.*+]+)?$)").is_in(named)) {
      if (const auto spec = read_conda_spec(named)) {
        const bool is_from_pip = named.ends_with("=pypi_0") || split(named, "=").size() < 3;
        list.push_back({.text = spec->first + spec->second, .place = place, .is_for_conda = !is_from_pip});
        return;
      }
    }
    // pip starts a requirement's path from where it runs, which is the top of the repository.
    list.push_back({named, place, is_present(root_ / named) ? root_ : folder});
  }
  const std::vector<PipOption> options = read_pip_options(shell_split(text.substr(end)));
  for (const auto& [flag, value] : options) {
    if (takes_value(flag) && value.empty()) refuse_line(place, flag + " needs a value");
    if (flag == "--requirement" || flag == "--constraint") {
      if (is_url(value)) refuse_line(place, fmt::format("{} names a URL; save that file, and name the copy", flag));
      read_file(folder / value, place, is_constraint || flag == "--constraint");
    } else if (flag == "--editable") {
      const std::string marker = contains(text, "; ") ? text.substr(text.find("; ")) : "";
      const std::string named = marker.empty() ? value : value.substr(0, value.find(';'));
      list.push_back({.text = named + marker,
                      .place = place,
                      .base = is_present(root_ / named.substr(0, named.find('['))) ? root_ : folder,
                      .editable = true});
      return;
    } else if (is_index_option(flag)) {
      found.indexes.push_back(
          {flag, value.empty() || is_url(value) ? value : real_path(folder / value).string(), place});
    } else if (!has(kIgnoredWithValue, flag) && !has(kIgnoredFlags, flag)) {
      refuse_line(place,
                  fmt::format("'{}' is no option of a requirements file", redacted(flag.empty() ? value : flag)));
    }
  }
}

void RequirementsReader::read_file(const fs::path& file, const std::string& from, bool holds_constraints) {
  const fs::path real = real_path(file);
  if (has(files, real.string())) return;
  files.push_back(real);
  const std::string name = place_of(real, 0, root_);
  std::string text;
  try {
    text = replace_all(replace_all(read_input(file, kLargestConfig), "\r\n", "\n"), "\r", "\n");
  } catch (const std::invalid_argument& problem) {
    refuse_line(from.empty() ? name : from, fmt::format("can't read {}: {}", name, problem.what()));
  }
  if (text.find('\0') != std::string::npos) refuse_line(name, "it is not text, or is UTF-16 with no byte order mark");
  std::string joined;
  int number = 0;
  int first = 1;
  for (size_t start = 0; start <= text.size();) {
    const std::string line = text.substr(start, text.find('\n', start) - start);
    start += line.size() + 1;
    ++number;
    const bool goes_on = trim(line).ends_with('\\') && !trim(line).starts_with('#') && start <= text.size();
    joined += goes_on ? line.substr(0, line.rfind('\\')) : line;
    if (goes_on) continue;
    read_line(std::exchange(joined, ""), fmt::format("{}:{}", name, std::exchange(first, number + 1)),
              real.parent_path(), holds_constraints);
  }
}

}  // namespace cuext
