#include "cli/explain/scanner.hpp"

#include <future>

#include "cli/explain/python_names.hpp"

namespace cuext {
namespace {

// In bytes of the log.
constexpr size_t kWindow = size_t{1} << 20;
constexpr size_t kBehind = size_t{16} << 10;
constexpr size_t kAhead = size_t{48} << 10;  // holds the tensors that pybind11 prints after "Invoked with"
constexpr size_t kHead = size_t{64} << 10;
constexpr size_t kAroundError = size_t{4} << 10;
constexpr size_t kShownBefore = 260;
constexpr size_t kShownAfter = 240;
// In squeezed characters.
constexpr size_t kReach = 600;               // of `near`, `unless` and forms
constexpr size_t kErrorToCause = 300;        // "ImportError: PATH: undefined symbol"
constexpr size_t kOneError = 24;             // "RuntimeError: CUDA error:" is one
constexpr size_t kPart = size_t{256} << 10;  // that one thread searches

constexpr size_t kMostLines = 3;
constexpr size_t kMostKnownTexts = 4096;
// For one symptom, as a check is slow.
constexpr int kMostCallChecks = 100;
constexpr int kMostNameChecks = 2000;

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

/// The matches that start within `part`.
std::vector<Span> matches_in(const Pattern& pattern, std::string_view text, Span part) {
  const std::string_view searched = text.substr(0, part.end + kReach);
  std::vector<Span> matches;
  for (auto match = pattern.find(searched, part.start); match && match->start < part.end;
       match = pattern.find(searched, match->start + 1)) {
    matches.push_back(*match);
  }
  return matches;
}

/// The search takes half of the time, so all parts but the first are searched beside the rest of the work.
std::vector<std::future<std::vector<Span>>> search_in_parts(const Pattern& pattern, std::string_view text, Span whole) {
  pattern.is_in("");  // compiles it, after which threads may share it
  std::vector<std::future<std::vector<Span>>> parts;
  for (size_t start = whole.start; start < whole.end; start += kPart) {
    const auto when = parts.empty() ? std::launch::deferred : std::launch::async | std::launch::deferred;
    parts.push_back(
        std::async(when, matches_in, std::cref(pattern), text, Span{start, std::min(start + kPart, whole.end)}));
  }
  return parts;
}

}  // namespace

void Scanner::add(std::string_view bytes) {
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kAhead))) {
    decoder_.add(bytes.substr(0, kAhead), window_);
    if (window_.size() >= kWindow) scan_window(false);
  }
}

Scan Scanner::finish() {
  decoder_.finish(window_);
  scan_.has_nul = decoder_.saw_nul();
  scan_window(true);
  settle_error();
  return std::move(scan_);
}

void Scanner::scan_window(bool is_last) {
  if (scan_.head.empty()) scan_.head = window_.substr(0, kHead);
  normalized_.assign(window_);
  cursors_.clear();
  const std::string_view text = normalized_.text();
  const size_t end = is_last ? text.size() : normalized_.from_original(window_.size() - kAhead);
  for (auto& part : search_in_parts(rules_.any_text, text, {resume_at_, end})) {
    for (const Span match : part.get()) try_symptoms(match);
  }
  if (is_last) return;
  const size_t dropped = std::min(end, normalized_.from_original(window_.size() - kAhead - kBehind));
  // From the next character that counts, unless a long blank stretch would then never go.
  window_.erase(0, std::min(normalized_.to_original(dropped), window_.size() - (dropped == end ? kAhead / 2 : 0)));
  window_position_ += dropped;
  resume_at_ = end - dropped;
}

void Scanner::try_symptoms(Span match) {
  const Symptom* noted = nullptr;
  for (const auto& [symptom, form, length] : candidates_for(match.in(normalized_.text()))) {
    if (symptom == noted) continue;
    const Span span{match.start, match.start + length};
    const bool is_cause = symptom->role == Symptom::Role::kCause;
    if (!is_cause && symptom->role != Symptom::Role::kTraceback && scan_.first_error) continue;
    if (const std::optional<Span> whole = fit(*symptom, *form, span)) {
      noted = symptom;
      is_cause ? note_cause(*symptom, span, *whole) : note_other(*symptom, *whole);
    }
  }
}

const std::vector<Scanner::Candidate>& Scanner::candidates_for(std::string_view text) {
  if (candidates_.size() > kMostKnownTexts) candidates_.clear();
  const auto [entry, is_new] = candidates_.try_emplace(std::string(text));
  for (size_t i = 0; is_new && i < rules_.symptoms.size(); ++i) {
    const Symptom& symptom = rules_.symptoms[i];
    for (const Form& form : symptom.forms) {
      if (const auto length = form.text.length_at(text)) entry->second.push_back({&symptom, &form, *length});
    }
  }
  return entry->second;
}

std::optional<Span> Scanner::fit(const Symptom& symptom, const Form& form, Span span) {
  const std::string_view text = normalized_.text();
  const std::string_view before = Span{span.start - std::min(span.start, kReach), span.start}.in(text);
  const auto is_close = [&](const Pattern& pattern) { return is_near(pattern, span); };
  const std::optional<size_t> more = form.after ? form.after->length_at(text.substr(span.end, kReach)) : 0;
  if (!more || (form.before && !form.before->is_in(before))) return std::nullopt;
  if (!std::all_of(symptom.near.begin(), symptom.near.end(), is_close)) return std::nullopt;
  if (symptom.unless && is_close(*symptom.unless)) return std::nullopt;
  return Span{span.start, span.end + *more};
}

bool Scanner::is_near(const Pattern& pattern, Span span) {
  const size_t from = span.start - std::min(span.start, kReach);
  const size_t to = span.end + kReach;
  Cursor& cursor = cursors_[&pattern];
  if (cursor.match ? cursor.match->start < from : cursor.searched_to < to) {
    cursor.searched_to = to + 8 * kReach;
    cursor.match = pattern.find(normalized_.text().substr(0, cursor.searched_to), from);
  }
  return cursor.match && cursor.match->end <= to;
}

Support Scanner::check(const Symptom& symptom, Span text) {
  using Check = SymptomRule::Check;
  if (symptom.check == Check::kNone || (symptom.check == Check::kRefusedCall && scan_.seen.contains(&symptom)))
    return Support::kFirm;
  if (++checks_[&symptom] > (symptom.check == Check::kRefusedCall ? kMostCallChecks : kMostNameChecks))
    return Support::kNone;
  const size_t at = normalized_.to_original(text.start);
  const std::string_view log = window_;
  if (symptom.check == Check::kRefusedCall) return read_refused_call(log.substr(at, kAhead)).stale;
  return MissingName::at(log.substr(0, at), log.substr(at)).is(symptom.check) ? Support::kFirm : Support::kNone;
}

Sighting Scanner::sighting_at(const Symptom& symptom, Span text, size_t behind, size_t ahead) const {
  const size_t at = normalized_.to_original(text.start);
  const std::string_view log = window_;
  return {.symptom = &symptom,
          .position = window_position_ + text.start,
          .matched = std::string(text.in(normalized_.text())),
          .before = std::string(Span{at - std::min(at, behind), at}.in(log)),
          .from = std::string(log.substr(at, ahead)),
          .lines = {}};
}

void Scanner::note_cause(const Symptom& symptom, Span text, Span whole) {
  const auto known = scan_.sightings.find(symptom.id);
  const bool is_settled = known != scan_.sightings.end() && !known->second.weak;
  bool weak = !is_settled && (symptom.weak || (symptom.weak_near && is_near(*symptom.weak_near, text)) ||
                              rules_.quoted.is_in(normalized_.text().substr(0, text.start)));
  const Support support = check(symptom, text);
  if (support == Support::kNone) return;
  weak = weak || support == Support::kWeak;
  scan_.seen.insert(&symptom);
  if (open_error_ && window_position_ + text.start <= open_error_->end + kErrorToCause) open_error_.reset();
  quiet_until_ = window_position_ + whole.end + (weak ? 0 : kOneError);

  Sighting& sighting = known == scan_.sightings.end() ? scan_.sightings[symptom.id] : known->second;
  if (sighting.symptom == nullptr || (sighting.weak && !weak)) {
    sighting = sighting_at(symptom, text, kBehind, kAhead);
    sighting.weak = weak;
  }
  const std::string_view key = whole.in(normalized_.text());
  std::vector<ShownLine>& lines = sighting.lines;
  const auto same = std::find_if(lines.begin(), lines.end(), [&](const ShownLine& line) { return line.key == key; });
  if (same != lines.end()) {
    ++same->count;
  } else if (lines.size() < kMostLines) {
    lines.push_back({std::string(key), line_of(whole)});
  } else {
    ++sighting.further;
  }
}

void Scanner::note_other(const Symptom& symptom, Span span) {
  const std::uint64_t start = window_position_ + span.start;
  const std::uint64_t end = window_position_ + span.end;
  const auto with_line = [&] {
    Sighting sighting = sighting_at(symptom, span, kAroundError, kAroundError);
    sighting.lines.push_back({"", line_of(span)});
    return sighting;
  };
  scan_.seen.insert(&symptom);
  if (symptom.role == Symptom::Role::kTraceback) {
    scan_.last_traceback = start;
  } else if (symptom.role == Symptom::Role::kEcho) {
    if (open_error_ && start <= open_error_->end + 2) open_error_.reset();  // "RuntimeError: " before the echo
    if (!scan_.first_echo && symptom.kind.empty()) scan_.first_echo = with_line();
    quiet_until_ = std::max(quiet_until_, end);
  } else if (start >= quiet_until_) {
    if (open_error_ && start <= open_error_->end + kOneError) {
      open_error_->end = end;
      return;
    }
    settle_error();
    open_error_ = {end, with_line()};
  }
}

void Scanner::settle_error() {
  if (open_error_ && !scan_.first_error) scan_.first_error = std::move(open_error_->sighting);
  open_error_.reset();
}

std::string Scanner::line_of(Span span) const {
  const size_t start = normalized_.to_original(span.start);
  const size_t last = std::min(normalized_.to_original(span.end - 1), start + kReach);
  size_t from = start;
  const auto is_break = [&](size_t at) { return window_[at] == '\n' || window_[at] == '\r'; };
  while (from > 0 && !is_break(from - 1) && (start - from < kShownBefore || is_continuation(window_[from]))) --from;
  size_t to = last;
  const auto finish_line = [&] {
    while (to < window_.size() && !is_break(to) && (to - last < kShownAfter || is_continuation(window_[to]))) ++to;
  };
  finish_line();
  if (trim(Span{from, to}.in(window_)).ends_with(':')) {  // the message is on the next line
    to = std::min({window_.find_first_not_of(" \r\n", to), window_.size(), to + kShownAfter});
    finish_line();
  }
  Strings parts;
  for (const std::string& part : split(Span{from, to}.in(window_), "\r\n")) parts.push_back(trim(part));
  std::string line = join(parts, " ");
  std::erase(line, '\0');
  return printable(fmt::format("{}{}{}", from > 0 && !is_break(from - 1) ? "..." : "", line,
                               to < window_.size() && !is_break(to) ? "..." : ""));
}

}  // namespace cuext
