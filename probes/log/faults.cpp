#include "probes/log/faults.hpp"

#include <cstdlib>
#include <utility>

namespace cuext {
namespace {

constexpr std::string_view kSanitizerPrefix = "=========";
constexpr size_t kLongestAssertion = size_t{32} << 10;
constexpr size_t kMostFaults = 64;
constexpr std::uint64_t kFarthest = std::uint64_t{1} << 30;

std::uint64_t number_in(const std::string& text, int base = 10) {
  return std::strtoull(replace_all(text, ",", "").c_str(), nullptr, base);
}

/// Folds `fault` into one at the same place. The access that is nearest to an allocation stands for them all.
void add_fault(std::vector<Fault>& faults, const Fault& fault) {
  const auto same = std::find_if(faults.begin(), faults.end(), [&](const Fault& other) {
    return other.what == fault.what && other.device == fault.device;
  });
  if (same == faults.end()) {
    if (faults.size() < kMostFaults) faults.push_back(fault);
    return;
  }
  const std::uint64_t count = same->count + fault.count;
  if (fault.allocation && (!same->allocation || fault.allocation->distance < same->allocation->distance)) *same = fault;
  same->count = count;
}

/// Reads one report at a time: a headline, and the indented lines under it.
class SanitizerReader {
 public:
  SanitizerLog read(std::string_view text) {
    for (const std::string& raw : split(text, "\r\n")) {
      if (!raw.starts_with(kSanitizerPrefix)) continue;
      const std::string_view line = std::string_view(raw).substr(kSanitizerPrefix.size());
      line.starts_with("  ") ? add_detail(trim(line)) : start(trim(line));
    }
    start("");
    return std::move(log_);
  }

 private:
  void start(const std::string& headline) {
    // An assertion's frames end in the runtime, short of the kernel.
    if (!fault_.device.empty() && !fault_.device.back().function.starts_with("__assert"))
      fault_.kernel = fault_.device.back().function;
    if (!fault_.device.empty() || !fault_.thread.empty()) add_fault(log_.faults, fault_);
    const bool is_access = access_.is_in(headline);
    const bool is_assertion = contains(lower(headline), "assert");
    fault_ = {is_access      ? Fault::Kind::kAccess
              : is_assertion ? Fault::Kind::kAssertion
                             : Fault::Kind::kOther,
              headline};
    if (trouble_.is_in(headline) && !of_the_program_.is_in(headline) && !has(log_.problems, headline)) {
      log_.problems.push_back(headline);
    }
  }

  void add_detail(const std::string& line) {
    if (line.starts_with("at ") || line.starts_with("Device Frame:")) {
      const StackFrame frame = device_frame(trim(line.substr(line.starts_with("at ") ? 3 : 13)));
      if (fault_.device.empty() || fault_.device.back() != frame) fault_.device.push_back(frame);
    } else if (line.starts_with("by thread")) {
      fault_.thread = line.substr(3);
    } else if (const Strings verdict = address_.groups(line); !verdict.empty()) {
      fault_.address = verdict[0];
    } else if (const Strings near = nearest_.groups(line); !near.empty()) {
      fault_.allocation = {number_in(near[2], 16), number_in(near[3]), number_in(near[0])};
      const std::string place = fmt::format("{} an allocation of {} bytes", side_of(near[1]), fault_.allocation->size);
      fault_.address += ", " + (fault_.allocation->distance > kFarthest ? kFarAway : place);
    } else if (const Strings call = python_.groups(line); !call.empty()) {
      fault_.python.push_back({call[0], call[1], parse_number(call[2]).value_or(0)});
    }
  }

  /// The sanitizer counts from an allocation's last byte.
  std::string side_of(const std::string& word) const {
    if (word == "inside") return "starting inside";
    const std::uint64_t bytes = fault_.allocation->distance - (word == "after" && fault_.allocation->distance > 0);
    if (word == "after") return bytes == 0 ? "just past the end of" : fmt::format("{} bytes past the end of", bytes);
    return fmt::format("{} bytes before", bytes);
  }

  StackFrame device_frame(const std::string& text) const {
    if (const Strings parts = frame_.groups(text); !parts.empty())
      return {parts[0], parts[1], parse_number(parts[2]).value_or(0)};
    const Strings parts = older_frame_.groups(text);
    return parts.empty() ? StackFrame{text} : StackFrame{parts[2], parts[0], parse_number(parts[1]).value_or(0)};
  }

  Pattern access_{R"(^(Invalid __\w+__ |Out-of-range|Warp (illegal|misaligned|out of range) address|.*MMU [Ff]ault))"};
  Pattern trouble_{R"(^(Error|Internal Sanitizer Error|Warning|Fatal)\b)"};
  Pattern of_the_program_{"didn't terminate successfully|before first instrumented API call"};
  Pattern frame_{R"(^(.*)\+0x[0-9a-f]+(?: in (.*):(\d+))?$)"};
  Pattern older_frame_{R"(^(?:0x[0-9a-f]+ in )?(?:(.*?):(\d+):)?(.*?)(?: \[0x[0-9a-f]+\])?$)"};  // before CUDA 12.3
  Pattern address_{R"(^(?:Address|Access (?:to|at)) 0x[0-9a-f]+ is (.*))"};
  Pattern nearest_{
      R"(^and is (?:([\d,]+) bytes? )?(after|before|inside) the nearest allocation at 0x(\w+) of size ([\d,]+))"};
  Pattern python_{R"(^Host Frame: ?(\S+) in (.*\.py|<.*>):(\d+)$)"};
  Fault fault_;
  SanitizerLog log_;
};

}  // namespace

SanitizerLog read_sanitizer_log(std::string_view text) { return SanitizerReader().read(text); }

std::string AssertionFilter::pass(std::string_view piece) {
  std::string shown;
  const bool is_end = piece.empty();
  while (!piece.empty()) {
    const size_t end = std::min(piece.find_first_of("\r\n"), piece.size() - 1);
    line_ += piece.substr(0, end + 1);
    const bool is_whole = piece[end] == '\n' || piece[end] == '\r' || line_.size() > kLongestAssertion;
    piece.remove_prefix(end + 1);
    if (!is_whole) break;
    const bool repeats = is_repeat(line_);
    if (!repeats || shown_ > 0) shown += line_.substr(shown_);
    line_.clear();
    shown_ = 0;
  }
  // A prompt or a progress bar has no line end to wait for.
  if (!in_flood_ || is_end) shown += line_.substr(std::exchange(shown_, line_.size()));
  return shown;
}

bool AssertionFilter::is_repeat(std::string_view line) {
  const Strings parts = contains(line, "] Assertion `") ? assertion_.groups(line) : Strings{};
  in_flood_ = !parts.empty();
  if (parts.empty()) return false;
  Fault fault{Fault::Kind::kAssertion, parts[5]};
  fault.device = {{parts[2], parts[0], parse_number(parts[1]).value_or(0)}};
  fault.thread = fmt::format("thread ({}) in block ({})", parts[4], parts[3]);
  const size_t known = faults_.size();
  add_fault(faults_, fault);
  return faults_.size() == known;
}

}  // namespace cuext
