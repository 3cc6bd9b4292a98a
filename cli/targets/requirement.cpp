#include "cli/targets/requirement.hpp"

#include "cli/findings/finding.hpp"
#include "cli/targets/credentials.hpp"
#include "probes/platform/files.hpp"
#include "probes/util/pattern.hpp"
#include "probes/util/url_path.hpp"

namespace cuext {
namespace {

bool is_path(const std::string& text) {
  return text.starts_with('.') || contains(text, "/") || (is_archive(text) && !contains(text, "="));
}

/// The name that "#egg=" or a wheel's file name gives.
std::string name_in_location(const std::string& location) {
  static const Pattern egg(R"([#&]egg=([\w.-]+?(?:\[[^\]]*\])?)(?:-\d[^&]*|==[^&]*)?(?:&|$))");
  static const Pattern wheel(R"((?:^|/)([\w.]+)-\d[^/]*\.whl(?:[?#]|$))");
  const Strings parts = egg.groups(location);
  return join(parts.empty() ? wheel.groups(location) : parts, "");
}

/// Sets the URL, and returns the rest in a form that `packaging` reads. pip takes more than PEP 508 does.
Json take_location(Requirement& requirement) {
  static const Pattern named(R"(^([\w.-]+\s*(?:\[[^\]]*\])?)\s*@\s*([a-z][\w+]*:.*|[./].*)$)");
  static const Pattern with_extras(R"(^(.*)(\[[\w\s,.-]*\])$)");
  const std::string& text = requirement.text;
  // In a URL, a semicolon starts a marker only beside a space.
  const std::optional<Span> gap = Pattern(contains(text, "://") ? R"(\s;|;\s)" : ";").find(text);
  const std::string marker = gap ? trim(text.substr(gap->end)) : "";
  std::string rest = trim(text.substr(0, gap ? gap->start : text.size()));
  std::string location;
  if (const Strings parts = named.groups(rest); !parts.empty()) {
    rest = parts[0];
    location = parts[1];
  } else if (is_url(rest) || is_path(rest) || requirement.editable) {
    const Strings split = contains(rest, "egg=") ? Strings{} : with_extras.groups(rest);
    location = split.empty() ? rest : split[0];
    rest = name_in_location(location);
    if (!split.empty()) requirement.extras = cuext::split(split[1], "[], ");
  }
  if (location.starts_with("file://")) location = unquote_url(location.substr(7, location.find('#') - 7));
  if (!location.empty()) {
    requirement.url = is_url(location) ? location : real_path(requirement.base / location).string();
    if (!is_url(location) && requirement.url.size() > 1 && requirement.url.ends_with('/')) requirement.url.pop_back();
  }
  return {{"text", rest}, {"marker", marker}};
}

}  // namespace

bool is_url(const std::string& text) {
  static const Pattern url(R"(^([a-z][\w+]*://|(git\+)?[\w-]+@[\w.-]+:))");
  return url.is_in(text);
}

bool is_archive(const std::string& text) {
  static const Pattern ending(R"(\.(whl|zip|tgz|tar|tar\.(gz|bz2|xz))([?#].*)?$)");
  return ending.is_in(text);
}

std::string Requirement::with_specifier(const std::string& versions) const {
  return name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") + versions;
}

std::string Requirement::shown() const {
  if (url.empty()) return with_specifier(specifier);
  // A fragment is no secret here: it names a subfolder or a hash.
  return is_url(url) ? redacted(url, url.substr(0, url.find('#'))) : url;
}

void refuse_line(const std::string& place, const std::string& problem) {
  throw BadInput(error("requirement-invalid", fmt::format("{}: {}", place, problem)));
}

void parse_requirements(std::vector<Requirement>& requirements, const Pip& pip, const MarkerValues& values) {
  if (requirements.empty()) return;
  Json lines = Json::array();
  for (Requirement& each : requirements) lines.push_back(take_location(each));
  const Json answers = pip.ask("parse", {{"lines", lines}, {"python", values.python}, {"extras", values.extras}});
  std::vector<Requirement> kept;
  for (size_t i = 0; i < requirements.size(); ++i) {
    Requirement& each = requirements[i];
    const Json& parts = answers.at(i);
    if (parts.contains("problem") && each.source == Requirement::Source::kDeclared) {
      refuse_line(each.place, fmt::format("'{}' is no requirement: {}", redacted(each.text),
                                          parts.at("problem").get<std::string>()));
    }
    if (!parts.value("applies", false)) continue;
    each.name = parts.value("name", "");
    append(each.extras, parts.value("extras", Strings{}));
    each.specifier = parts.value("specifier", "");
    kept.push_back(std::move(each));
  }
  requirements = std::move(kept);
}

}  // namespace cuext
