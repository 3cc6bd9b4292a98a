#include "cli/report/finding.hpp"

#include "probes/support/embedded.hpp"

namespace cuext {
namespace {

constexpr size_t kLongestLine = 400;

Finding make(Severity severity, const std::string& id, std::string summary, Strings evidence) {
  if (!catalogue().contains(id)) throw std::logic_error("no such finding: " + id);
  return {id, severity, std::move(summary), std::move(evidence), catalogue().at(id).at("fix"), {}};
}

}  // namespace

const Json& catalogue() {
  static const Json entries = [] {
    Json all = Json::object();
    for (const EmbeddedFile& file : embedded_files()) {
      if (file.name.starts_with("presets/findings/")) all.update(parse_toml(file.content));
    }
    all.erase("schema");
    return all;
  }();
  return entries;
}

Finding Finding::with_fix(std::string text) const {
  Finding result = *this;
  result.fix = std::move(text);
  return result;
}

Finding Finding::with_command(const Strings& words) const {
  Finding result = *this;
  result.commands.push_back(shell_join(words));
  return result;
}

Finding Finding::as(Severity other) const {
  Finding result = *this;
  result.severity = other;
  return result;
}

Finding error(const std::string& id, std::string summary, Strings evidence) {
  return make(Severity::kError, id, std::move(summary), std::move(evidence));
}

Finding warning(const std::string& id, std::string summary, Strings evidence) {
  return make(Severity::kWarning, id, std::move(summary), std::move(evidence));
}

Finding note(const std::string& id, std::string summary, Strings evidence) {
  return make(Severity::kNote, id, std::move(summary), std::move(evidence));
}

bool has_error(const Findings& findings) {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return finding.severity == Severity::kError; });
}

std::string labelled(std::string_view label, std::string_view text) { return fmt::format("{:<15}{}", label, text); }

Strings first_places(Strings places) {
  constexpr size_t kMostPlaces = 8;
  if (const size_t count = places.size(); count > kMostPlaces) {
    places.resize(kMostPlaces);
    places.push_back(fmt::format("and {} more", count - kMostPlaces));
  }
  return places;
}

bool states_error(const std::string& line) {
  const Strings marks = {": error",      "error:",         ": fatal",       " fatal   :",         " error   :",
                         "catastrophic", "cannot find -l", "multiple defi", "undefined reference"};
  return std::any_of(marks.begin(), marks.end(), [&](const std::string& mark) { return contains(line, mark); });
}

Strings first_error(std::string_view output) {
  const Strings lines = split(output, "\r\n");
  // Quoted source is indented, and may well contain the word "error".
  auto at = std::find_if(lines.begin(), lines.end(), [](const std::string& line) {
    return !line.starts_with(' ') && !line.starts_with("collect2") && states_error(line);
  });
  Strings shown = at == lines.end() ? last_lines(output, 3) : Strings{*at++};
  for (; at != lines.end() && at->starts_with(' ') && shown.size() < 3; ++at) shown.push_back(*at);
  for (std::string& line : shown) {
    if (line.size() > kLongestLine) line = line.substr(0, kLongestLine) + "...";
  }
  return shown;
}

}  // namespace cuext
