#include "cli/explain/explain.hpp"

#include "cli/explain/shells.hpp"
#include "cli/findings/catalogue.hpp"

namespace cuext {
namespace {

Strings shown_lines(const Sighting& sighting) {
  Strings seen;
  Strings lines;
  for (const ShownLine& line : sighting.lines) {
    if (has(seen, line.text)) continue;  // two symptoms on one line
    seen.push_back(line.text);
    lines.push_back(line.count == 1 ? line.text : fmt::format("{} ({} times)", line.text, line.count));
  }
  if (sighting.further > 0) lines.push_back(fmt::format("and {} more", sighting.further));
  return lines;
}

bool applies(const ClueCondition& condition, Clues& clues) {
  const auto is_known = [&](const std::string& name) { return clues.find(name).has_value(); };
  return std::all_of(condition.when.begin(), condition.when.end(), is_known) &&
         std::none_of(condition.unless.begin(), condition.unless.end(), is_known);
}

std::optional<std::string> summary_of(const CatalogueEntry& entry, Clues& clues) {
  for (const SummaryRule& row : entry.summaries) {
    if (!applies(row.condition, clues)) continue;
    if (auto text = clues.fill(row.text)) return text;
  }
  return std::nullopt;
}

/// Nothing if the cure needs a clue that the log lacks. A clue stays within its word of a command.
std::optional<Finding> with_cure(Finding finding, const Cure& cure, Clues& clues) {
  const std::optional<std::string> fix = applies(cure.condition, clues) ? clues.fill(cure.fix) : std::nullopt;
  if (!fix) return std::nullopt;
  finding.fix = fix_for_machine(*fix, clues);
  for (const std::string& command : cure.commands) {
    Strings words;
    for (const std::string& word : split(command, " ")) {
      const std::optional<std::string> filled = clues.fill(word);
      if (!filled) return std::nullopt;
      words.push_back(*filled);
    }
    add_command(finding, words, clues);
  }
  return finding;
}

Finding finding_of(const std::string& id, const Sighting& sighting, const Scan& scan, const ClueValues& given) {
  const CatalogueEntry& entry = catalogue().at(id);
  Clues clues(sighting, scan.head, given);
  Finding finding = error(id, summary_of(entry, clues).value_or(entry.meaning), shown_lines(sighting));
  if (const auto place = id == "no-known-cause" ? clues.fill("at {frame_file}:{frame_line}") : std::nullopt)
    finding.evidence.push_back(*place);
  append(finding.evidence, clues.evidence());
  for (const Cure& cure : entry.cures) {
    if (std::optional<Finding> cured = with_cure(finding, cure, clues)) return *cured;
  }
  return finding.with_fix(fix_for_machine(finding.fix, clues));
}

Severity severity_of(const std::string& id, const Scan& scan) {
  const Sighting& sighting = scan.sightings.at(id);
  const Strings& causes = catalogue().at(id).follows;
  for (const auto& [other_id, other] : scan.sightings) {
    const bool follows = has(causes, other_id) || (has(causes, "*") && !has(catalogue().at(other_id).follows, "*"));
    if (follows && (sighting.weak || !other.weak)) return Severity::kNote;
  }
  if (!sighting.weak) return Severity::kError;
  const auto is_firm = [](const auto& other) { return !other.second.weak; };
  const auto is_later = [&](const auto& other) { return other.second.position > scan.last_traceback; };
  const bool failed_otherwise =
      scan.first_error || std::any_of(scan.sightings.begin(), scan.sightings.end(), is_firm) ||
      (scan.last_traceback > sighting.position && std::none_of(scan.sightings.begin(), scan.sightings.end(), is_later));
  return failed_otherwise ? Severity::kNote : Severity::kWarning;
}

Finding unknown_cause(const Scan& scan, ClueValues given) {
  const std::optional<Sighting>& first = scan.first_error ? scan.first_error : scan.first_echo;
  if (!first) {
    return note("no-known-cause", "no known cause, and no error line")
        .with_fix("Give cuext the whole log, with stderr: put 2>&1 after the command.");
  }
  if (!scan.first_error) given["only_echo"] = "";
  return finding_of("no-known-cause", *first, scan, given).as(Severity::kNote);
}

std::optional<Finding> known_cause(std::string_view output) {
  Scanner scanner;
  scanner.add(output);
  const Scan scan = scanner.finish();
  Finding first = explain_scan(scan, {{"in_build", ""}}).at(0);
  if (first.severity != Severity::kError) return std::nullopt;
  // A header or library that no table has may be the project's own slip, and the failure itself shows its name.
  return scan.sightings.at(first.id).symptom->kind == "any" ? std::nullopt : std::optional(std::move(first));
}

}  // namespace

Findings explain_scan(const Scan& scan, const ClueValues& given) {
  std::map<std::tuple<Severity, std::uint64_t, std::string>, const Sighting*> ranked;
  for (const auto& [id, sighting] : scan.sightings) ranked[{severity_of(id, scan), sighting.position, id}] = &sighting;
  Findings findings;
  Strings explained_lines;
  for (const auto& [rank, sighting] : ranked) {
    const std::string& line = sighting->lines.at(0).text;
    if (std::get<0>(rank) == Severity::kNote && has(explained_lines, line)) continue;  // a vaguer reading of it
    explained_lines.push_back(line);
    findings.push_back(finding_of(std::get<2>(rank), *sighting, scan, given).as(std::get<0>(rank)));
  }
  if (findings.empty() || findings[0].severity == Severity::kNote)
    findings.insert(findings.begin(), unknown_cause(scan, given));
  if (scan.has_nul) {
    findings[0].evidence.emplace_back(
        "the log has NUL bytes; if it is UTF-16 with no byte order mark, save it as UTF-8");
  }
  return findings;
}

std::string cause_id(std::string_view output, const std::string& otherwise) {
  const std::optional<Finding> cause = known_cause(output);
  return cause ? cause->id : otherwise;
}

Finding explained(Finding failure, std::string_view output) {
  const std::optional<Finding> cause = known_cause(output);
  if (!cause) return failure;
  failure.id = cause->id;
  failure.evidence.push_back("cause: " + cause->summary);
  failure.fix = cause->fix;
  failure.commands = cause->commands;
  return failure;
}

}  // namespace cuext
