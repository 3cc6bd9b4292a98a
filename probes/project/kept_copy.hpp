// The staged copy of a large project, kept from one command to the next so that only what differs is copied.
#pragma once

#include <unordered_map>

#include "probes/platform/file_state.hpp"

namespace cuext {

/// The copy is moved out of the cache and back, so no two commands share it, and one that is killed leaves none.
/// Nothing in it is trusted: a file serves only while both it and its original are in the recorded state.
class KeptCopy {
 public:
  struct Record {
    FileState original;
    FileState copy;
    std::string_view stamp;  // as in Stage::stamps
  };

  /// `scratch` holds the stage, and must outlive this object.
  explicit KeptCopy(const fs::path& scratch);
  KeptCopy(const KeptCopy&) = delete;
  KeptCopy& operator=(const KeptCopy&) = delete;
  /// Hands the copy back to the cache, if it was finished and is large.
  ~KeptCopy();

  /// Moves the cache's copy of `original`, if there is one, to the empty folder `project`.
  void take(const fs::path& original, const fs::path& project);
  /// What the last command recorded for a file, by its path in the project, if the original is still the same.
  const Record* find(std::string_view name, const FileState& original) const;
  /// Records an entry of the copy for the next command.
  void note(std::string_view name, Record record);
  /// Starts again with an empty folder.
  void discard();
  /// Says that the copy is whole. The folder `sign_of_run` will exist if the project's code has run in it.
  void finish(const fs::path& sign_of_run) { sign_of_run_ = sign_of_run; }

 private:
  using Records = std::unordered_map<std::string_view, Record>;
  static Records parse(std::string_view index);
  void remove_additions(const Records& records, const std::string& prefix) const;
  void hand_back() const;

  fs::path holder_;  // the cache's entry while it is in use
  fs::path entry_;
  fs::path project_;
  fs::path sign_of_run_;
  std::int64_t settled_before_ = 0;
  std::string old_index_;
  Records old_records_;  // these point into `old_index_`
  std::string index_;
  size_t count_ = 0;
  std::uintmax_t bytes_ = 0;
};

}  // namespace cuext
