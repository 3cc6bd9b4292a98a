#include "probes/project/kept_copy.hpp"

#include <chrono>
#include <cstring>

#include "probes/platform/files.hpp"
#include "probes/platform/recache.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

constexpr const char* kIndexFormat = "1";  // also of the rule for which files are copied, and which are linked
constexpr size_t kFewestEntriesToKeep = 1000;
constexpr std::uintmax_t kDiskBlock = 4096;
constexpr std::chrono::seconds kCoarsestFileTime(2);  // a second edit within it might leave the same state

static_assert(std::has_unique_object_representations_v<FileState>, "the index holds its bytes");

}  // namespace

KeptCopy::KeptCopy(const fs::path& scratch) : holder_(scratch / "kept") {}

KeptCopy::~KeptCopy() {
  try {
    if (!sign_of_run_.empty() && count_ >= kFewestEntriesToKeep) hand_back();
  } catch (const std::exception&) {  // the next command then copies everything
  }
}

// For each entry: its name and its stamp, each ended by a zero, and then the two states.
KeptCopy::Records KeptCopy::parse(std::string_view index) {
  Records records;
  records.reserve(index.size() / (3 * sizeof(FileState)));
  while (true) {
    const size_t name_end = index.find('\0');
    const size_t stamp_end = index.find('\0', name_end + 1);
    if (stamp_end == std::string_view::npos || index.size() - stamp_end <= 2 * sizeof(FileState)) return records;
    Record& record = records[index.substr(0, name_end)];
    record.stamp = index.substr(name_end + 1, stamp_end - name_end - 1);
    index.remove_prefix(stamp_end + 1);
    for (FileState* state : {&record.original, &record.copy}) {
      std::memcpy(state, index.data(), sizeof(FileState));
      index.remove_prefix(sizeof(FileState));
    }
  }
}

void KeptCopy::take(const fs::path& original, const fs::path& project) {
  const auto settled = std::chrono::system_clock::now().time_since_epoch() - kCoarsestFileTime;
  settled_before_ = std::chrono::duration_cast<std::chrono::nanoseconds>(settled).count();
  project_ = real_path(project);
  entry_ = cache_folder("copies") / Key().add("project", original.string()).add("format", kIndexFormat).hex();
  std::error_code error;
  if (file_state(entry_).kind != FileState::Kind::kFolder) return;
  fs::rename(entry_, holder_, error);
  if (error || file_state(holder_ / "tree").kind != FileState::Kind::kFolder) return;
  fs::rename(holder_ / "tree", project_, error);
  if (error || !recache_id().empty()) return;
  old_index_ = read_file(holder_ / "index").value_or("");
  old_records_ = parse(old_index_);
  index_.reserve(old_index_.size());
}

const KeptCopy::Record* KeptCopy::find(std::string_view name, const FileState& original) const {
  const auto found = old_records_.find(name);
  const bool is_same = found != old_records_.end() && original.changed != 0 && found->second.original == original;
  return is_same ? &found->second : nullptr;
}

void KeptCopy::note(std::string_view name, Record record) {
  if (record.original.changed >= settled_before_) record.original = {};
  index_.append(name).append(1, '\0').append(record.stamp).append(1, '\0');
  for (const FileState* state : {&record.original, &record.copy})
    index_.append(reinterpret_cast<const char*>(state), sizeof(FileState));
  ++count_;
  bytes_ += (record.copy.size / kDiskBlock + 1) * kDiskBlock;
}

void KeptCopy::discard() {
  fs::rename(project_, holder_.parent_path() / "discarded");
  fs::create_directory(project_);
  old_records_.clear();
  index_.clear();
  count_ = bytes_ = 0;
}

void KeptCopy::remove_additions(const Records& records, const std::string& prefix) const {
  for (const FolderEntry& entry : scan_folder(project_ / prefix)) {
    const std::string name = prefix + entry.name;
    if (!records.contains(name)) {
      fs::remove_all(project_ / name);
    } else if (entry.state.kind == FileState::Kind::kFolder) {
      remove_additions(records, name + "/");
    }
  }
}

void KeptCopy::hand_back() const {
  if (real_path(project_) != project_) return;  // the project's code has put a link in the way
  if (is_folder(sign_of_run_)) remove_additions(parse(index_), "");
  if (index_ != old_index_) write_file(holder_ / "index", index_);
  write_file(holder_ / "bytes", std::to_string(bytes_ + index_.size()));
  fs::rename(project_, holder_ / "tree");
  fs::create_directories(entry_.parent_path());
  fs::rename(holder_, entry_);
}

}  // namespace cuext
