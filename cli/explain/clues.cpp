#include "cli/explain/clues.hpp"

#include "cli/explain/arguments.hpp"
#include "cli/explain/logs_preset.hpp"
#include "cli/explain/python_names.hpp"
#include "cli/findings/finding.hpp"
#include "probes/binary/symbols.hpp"
#include "probes/machine/arch.hpp"
#include "probes/machine/known_pairings.hpp"
#include "probes/project/known_packages.hpp"

namespace cuext {
namespace {

using Value = std::optional<std::string>;

constexpr size_t kLocalReach = 700;
constexpr size_t kLongestClue = 300;
constexpr int kNewestGcc = 20;

std::string without_line_ends(std::string text) {
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\0'; });
  return text;
}

/// Spaces in `source` match any white space, or none.
Value capture(const std::string& source, std::string_view text, bool last) {
  const Pattern pattern(replace_all(source, " ", R"(\s*)"));
  size_t start = 0;
  for (auto match = last ? pattern.find(text) : std::nullopt; match; match = pattern.find(text, match->end)) {
    start = match->start;
  }
  const Strings groups = pattern.groups(text.substr(start));
  return groups.empty() ? Value() : groups[0];
}

/// A mangled name may have been wrapped, or run into the next line: the longest start that demangles is the name.
std::string demangle_start(std::string_view text) {
  std::string symbol;
  std::string best;
  for (const std::string& word : split(text.substr(0, 2000), " \t\r\n")) {
    const size_t end = word.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    symbol += word.substr(0, end);
    const std::string name = demangle(symbol);
    if (best.empty() || name != symbol) best = name;
    if (end != std::string::npos || !symbol.starts_with("_Z") || (name != symbol && word.size() < 20)) break;
  }
  return best;
}

Value of_version(const Version& version) { return version.known() ? Value(version.release()) : std::nullopt; }

Value good_gcc_for(const Version& cuda, int newest) {
  for (int major = std::min(newest, kNewestGcc); major > 0; --major) {
    if (is_known_good({.version = cuda}, {.family = "gcc", .version = {major, 99}})) return std::to_string(major);
  }
  return std::nullopt;
}

/// The archs in `list` from `oldest` up, as TORCH_CUDA_ARCH_LIST has them.
Value archs_from(const std::string& list, int oldest) {
  Archs archs = parse_archs_if_any(list);
  std::erase_if(archs, [&](const Arch& arch) { return arch.capability < oldest; });
  return archs.empty() ? Value() : join(arch_names(archs), ";");
}

Value archs_in_flags(std::string_view text) {
  const Pattern flag(R"(code=[\\"\[]*(?:sm|compute)_\d{2,3}[af]?\b)");
  Archs archs;
  for (auto match = flag.find(text); match; match = flag.find(text, match->end)) {
    const std::string_view found = match->in(text);
    append(archs, parse_archs_if_any(found.substr(found.rfind('_') + 1)));
  }
  return archs.empty() ? Value() : join(arch_names(merged(archs)), ";");
}

}  // namespace

Value Clues::read(const std::string& name) const {
  if (name == "archs") {
    const std::string around = sighting_.before + sighting_.from;
    const Value near = archs_in_flags(around + "\n" + without_line_ends(around));
    return near ? near : archs_in_flags(head_);
  }
  const std::map<std::string, ClueRule>& rows = logs_preset().clues;
  if (!rows.contains(name)) return std::nullopt;
  const ClueRule& row = rows.at(name);
  const bool is_local = row.is_local;
  const std::string& all = sighting_.before;
  const std::string before = is_local ? all.substr(all.size() - std::min(all.size(), kLocalReach)) : all;
  const std::string from = sighting_.from.substr(0, is_local ? kLocalReach : std::string::npos);
  const size_t line = before.find_last_of("\r\n") + 1;
  const bool looks_back = row.is_last;
  Strings places = {before.substr(line) + from, before + from, is_local ? "" : std::string(head_)};
  if (looks_back) places = {before};
  if (row.is_in_line) places = {sighting_.lines.at(0).text};
  for (const std::string& source : row.patterns) {
    for (const std::string& place : places) {
      if (Value value = capture(source, place, looks_back)) return value;
      if (Value value = capture(source, without_line_ends(place), looks_back)) return value;
    }
  }
  return std::nullopt;
}

Value Clues::of_missing_name(const std::string& name) const {
  const MissingName missing = MissingName::at(sighting_.before, sighting_.from);
  const auto unless_empty = [](const std::string& text) { return text.empty() ? Value() : text; };
  const KnownPackages& known = known_packages();
  const std::string listed = known.listed_part(missing.dotted());
  const std::vector<KnownSource> sources = known.sources_of_module(listed);
  if (name == "missing_name") return unless_empty(missing.dotted());
  if (name == "missing_from") return unless_empty(missing.holder);
  if (name == "missing_has_forks") return sources.size() > 1 ? Value("") : std::nullopt;
  if (name == "missing_package") {
    if (known.on_index.contains(listed)) return known.on_index.at(listed);
    return sources.size() == 1 ? Value(sources[0].url) : std::nullopt;
  }
  if (name == "missing_import") {  // a name such as _C is no module by itself
    const bool is_whole = !missing.holder.empty() || !logs_preset().modules.inner.is_in(missing.name);
    return missing.is_extension() && is_whole ? Value("import torch, " + missing.dotted()) : std::nullopt;
  }
  const RemovedName* removed = name == "missing_advice" ? missing.removed() : nullptr;
  if (removed == nullptr) return std::nullopt;
  const std::string successor = replace_all(replace_all(removed->to, "builtins:", ""), ":", ".") + removed->value;
  return removed->advice.empty() ? "use " + successor : removed->advice;
}

Value Clues::derive(const std::string& name) {
  const auto version = [&](const char* clue) { return Version::parse(find(clue).value_or("")); };
  const auto capability = [&](const char* clue) {
    const Archs archs = parse_archs_if_any(find(clue).value_or(""));
    return archs.empty() ? 0 : archs[0].capability;
  };
  const auto name_of = [](int number) { return number > 0 ? Value(Arch{number}.name()) : std::nullopt; };
  if (name == "text") return sighting_.matched;
  if (name == "cuda_test") return "import torch; print(torch.version.cuda, torch.cuda.is_available())";
  if (name == sighting_.symptom->kind) return "";
  if (name.starts_with("missing_")) return of_missing_name(name);
  if (name == "embedded_python") {
    const Value folder = find("embedded_folder");
    return folder ? Value(replace_all(*folder, R"(\\)", R"(\)") + R"(\python.exe)") : std::nullopt;
  }
  if (name == "symbol") {
    const size_t at = sighting_.from.substr(0, kLongestClue).find(':');
    return at == std::string::npos ? Value() : demangle_start(std::string_view(sighting_.from).substr(at + 1));
  }
  if (name == "refused_call") {
    const std::string difference = read_refused_call(sighting_.from).difference;
    return difference.empty() ? Value() : difference;
  }
  if (name == "good_gcc") {
    const int newest = find("newest_gcc") ? version("newest_gcc").major : kNewestGcc;
    const Value known = good_gcc_for(version("cuda"), newest);
    return known ? known : find("newest_gcc");
  }
  if (name == "arch") return name_of(capability("arch_as_written"));
  if (name == "gpu") return name_of(capability("gpu_as_written"));
  if (name == "jetson") return is_jetson(capability("gpu")) ? Value("") : std::nullopt;
  if (name == "arch_since") return of_version(arch_support(capability("arch")).since);
  if (name == "arch_dropped") return of_version(arch_support(capability("arch")).dropped);
  if (name == "arch_is_gone") {
    const ArchSupport support = arch_support(capability("arch"));
    const bool is_gone = version("cuda").known() ? version("cuda") >= support.dropped : !support.since.known();
    return support.dropped.known() && is_gone ? Value("") : std::nullopt;
  }
  if (name == "older_arch") return name_of(older_arch(capability("arch"), version("cuda")));
  if (name == "needed_arch") {  // a kind such as needs_70 says it for the symptom
    const std::optional<long> by_kind = parse_number(after(sighting_.symptom->kind, "needs_").value_or(""));
    return name_of(by_kind ? static_cast<int>(*by_kind) : capability("needed_arch_as_written"));
  }
  if (name == "new_enough_archs" && find("needed_arch"))
    return archs_from(find("archs").value_or(""), capability("needed_arch"));
  if (name == "driver_cuda") {  // torch prints 11040 for 11.4
    const long number = parse_number(find("driver_number").value_or("")).value_or(0);
    return of_version({static_cast<int>(number / 1000), static_cast<int>(number % 1000 / 10)});
  }
  return read(name);
}

Value Clues::find(const std::string& name) {
  if (const auto known = known_.find(name); known != known_.end()) return known->second;
  Value value = derive(name);
  if (value) value = printable(value->size() > kLongestClue ? value->substr(0, kLongestClue) + "..." : *value);
  if (!value && given_.contains(name)) value = given_.at(name);
  return known_[name] = value;
}

Value Clues::fill(std::string_view text) {
  std::string result;
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    const Value value = find(std::string(text.substr(open + 1, close - open - 1)));
    if (!value) return std::nullopt;
    result.append(text.substr(0, open)).append(*value);
    text.remove_prefix(close + 1);
  }
  return result.append(text);
}

Strings Clues::evidence() {
  Strings lines;
  for (const ShownClue& row : logs_preset().shown) {
    const Value value = read(row.clue);
    if (value) lines.push_back(labelled(row.label, printable(*value)));
  }
  return lines;
}

}  // namespace cuext
