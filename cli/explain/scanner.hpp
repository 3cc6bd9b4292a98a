// One pass over a log of any size, in bounded memory, that notes which symptoms it shows.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "cli/explain/arguments.hpp"
#include "cli/explain/rules.hpp"
#include "probes/log/decoder.hpp"
#include "probes/log/normalized_text.hpp"

namespace cuext {

struct ShownLine {
  std::string key;  // the part that made it a symptom; lines that share it are repeats
  std::string text;
  std::uint64_t count = 1;
};

/// All that a log shows of one cause.
struct Sighting {
  const Symptom* symptom = nullptr;  // the first that is not weak, else the first
  bool weak = false;
  std::uint64_t position = 0;
  std::string matched;  // by the symptom's text
  std::string before;   // the log up to there, and from there on; some tens of kilobytes of each
  std::string from;
  std::vector<ShownLine> lines;
  std::uint64_t further = 0;  // lines for which there is no room
};

struct Scan {
  std::map<std::string, Sighting> sightings;  // by id
  std::set<const Symptom*> seen;
  std::string head;                     // the log's start, where tools tend to say what they are
  std::optional<Sighting> first_error;  // that is no symptom
  std::optional<Sighting> first_echo;   // likewise
  std::uint64_t last_traceback = 0;
  bool has_nul = false;
};

class Scanner {
 public:
  void add(std::string_view bytes);
  Scan finish();

 private:
  struct Candidate {
    const Symptom* symptom;
    const Form* form;
    size_t length;
  };
  /// What is known of a pattern's next match in the window, so that no part of it is searched twice.
  struct Cursor {
    size_t searched_to = 0;
    std::optional<Span> match;
  };
  struct ErrorMark {
    std::uint64_t end;
    Sighting sighting;
  };

  void scan_window(bool is_last);
  void try_symptoms(Span match);
  const std::vector<Candidate>& candidates_for(std::string_view text);
  /// With what the form matched after the text.
  std::optional<Span> fit(const Symptom& symptom, const Form& form, Span span);
  bool is_near(const Pattern& pattern, Span span);
  /// How far the symptom's check bears it out.
  Support check(const Symptom& symptom, Span text);
  Sighting sighting_at(const Symptom& symptom, Span text, size_t behind, size_t ahead) const;
  void note_cause(const Symptom& symptom, Span text, Span whole);
  void note_other(const Symptom& symptom, Span span);
  void settle_error();
  std::string line_of(Span span) const;

  const Rules& rules_ = log_rules();
  LogDecoder decoder_{rules_.prefix};
  std::string window_;
  NormalizedText normalized_;
  std::uint64_t window_position_ = 0;  // of the window's start in the whole squeezed log
  size_t resume_at_ = 0;               // in the squeezed window
  std::unordered_map<std::string, std::vector<Candidate>> candidates_;
  std::unordered_map<const Pattern*, Cursor> cursors_;
  std::unordered_map<const Symptom*, int> checks_;
  std::optional<ErrorMark> open_error_;  // the last, while a cause may still claim it
  std::uint64_t quiet_until_ = 0;        // error marks before this belong to what has been noted
  Scan scan_;
};

}  // namespace cuext
