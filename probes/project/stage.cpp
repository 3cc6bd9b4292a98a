#include "probes/project/stage.hpp"

#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/posix/preload/protocol.hpp"
#include "probes/platform/process.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/kept_copy.hpp"
#include "probes/storage/input.hpp"

namespace cuext {
namespace {

constexpr int kLevelsAbove = 3;
constexpr size_t kMostNeighbours = 2000;
constexpr int kDataSetEntries = 256;  // this many entries with no code among them make a folder a data set
constexpr std::uintmax_t kLargeFile = 1 << 20;

bool has_extension(const fs::path& file, std::string_view extensions) {
  return contains(extensions, " " + lower(file.extension().string()) + " ");
}

bool is_code(const fs::path& file) {
  return is_header(file) || has_extension(file, " .py .pyi .pyx .c .cc .cpp .cxx .cu .cmake .toml .cfg .in ");
}

bool is_data(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (is_code(file)) return size > kLargestSource;
  return size > kLargeFile ||
         has_extension(file, " .png .jpg .jpeg .exr .tif .gif .mp4 .ply .npy .npz .pt .pth .ckpt ");
}

bool is_data_set(const fs::path& folder) {
  std::error_code error;
  int seen = 0;
  for (fs::recursive_directory_iterator it(folder, fs::directory_options::skip_permission_denied, error);
       !error && it != fs::recursive_directory_iterator(); it.increment(error)) {
    if (is_code(it->path())) return false;
    if (++seen == kDataSetEntries) return true;
  }
  return false;
}

/// Made by tools, and no input to a build.
bool is_leftover(const fs::path& entry) {
  const std::string name = entry.filename();
  return name == "__pycache__" || name == ".eggs" || name.ends_with(".egg-info") || name.starts_with(".cuext-");
}

/// A repository of the user's settings in the home folder counts only if the project has no other.
fs::path checkout_of(const fs::path& project, const fs::path& named) {
  const fs::path home = real_path("/" / home_folder());
  fs::path top;
  for (fs::path folder = project; folder.has_filename(); folder = folder.parent_path()) {
    if (!top.empty() && is_within(home, folder)) break;
    if (is_folder(folder / ".git") || is_file(folder / ".git")) top = folder;
  }
  if (top.empty()) top = project;
  return named.has_filename() && is_within(top, named) ? named : top;
}

/// The folder is the stage's own, as git distrusts that of another user. It has none of the user's hooks.
void stage_git(const fs::path& from, const fs::path& to) {
  if (!is_folder(from)) {  // a submodule's or work tree's pointer, whose relative path may lead out of the stage
    const std::optional<std::string> target = after(read_file(from).value_or(""), "gitdir:");
    if (target) write_file(to, fmt::format("gitdir: {}\n", from.parent_path() / *target));
    return;
  }
  fs::create_directory(to);
  for (const fs::path& entry : list_folder(real_path(from))) {
    if (entry.filename() != "hooks") link_in_view(entry, to / entry.filename());
  }
}

/// Where a link leads in the stage, from its own folder there; nullopt if that is outside the checkout.
std::optional<fs::path> staged_target(const Stage& stage, const fs::path& link, const fs::path& staged_link) {
  const fs::path target = real_path(link);
  if (!is_within(target, stage.checkout)) return std::nullopt;
  const fs::path staged = (stage.project / target.lexically_relative(stage.original)).lexically_normal();
  return staged.lexically_relative(staged_link.lexically_normal().parent_path());
}

void stage_link(const Stage& stage, const fs::path& from, const fs::path& to) {
  const std::optional<fs::path> target = staged_target(stage, from, to);
  target ? make_link(*target, to) : link_in_view(real_path(from), to);
}

/// Makes the staged project what a fresh copy would be, whatever is there already.
class Copier {
 public:
  Copier(Stage& stage, KeptCopy* kept) : stage_(stage), kept_(kept) {}

  /// `prefix` is empty, or a path in the project that ends with a slash.
  void copy_folder(const std::string& prefix) {
    throw_if_interrupted();
    const std::vector<FolderEntry> entries = scan_folder(stage_.original.string() + "/" + prefix);
    std::vector<std::optional<FileState>> present(entries.size());
    size_t at = 0;
    for (const FolderEntry& old : scan_folder(stage_.project.string() + "/" + prefix)) {
      while (at < entries.size() && entries[at].name < old.name) ++at;
      if (at < entries.size() && entries[at].name == old.name) {
        present[at] = old.state;
      } else {
        fs::remove_all(stage_.project / prefix / old.name);
      }
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      const std::string name = prefix + entries[i].name;
      const KeptCopy::Record* record = kept_ != nullptr ? kept_->find(name, entries[i].state) : nullptr;
      if (record != nullptr && present[i] == record->copy) {
        stage_.stamps.emplace_hint(stage_.stamps.end(), name, record->stamp);
        kept_->note(name, *record);
      } else {
        copy_entry(name, entries[i].state, present[i]);
      }
    }
  }

 private:
  using Kind = FileState::Kind;

  void copy_entry(const std::string& name, const FileState& state, const std::optional<FileState>& present) {
    const fs::path from = stage_.original / name;
    const fs::path to = stage_.project / name;
    const bool is_skipped = is_leftover(from) || (state.kind != Kind::kFile && same_file(from, scratch_));
    const bool is_git = from.filename() == ".git";
    const bool is_own_folder = !is_skipped && !is_git && state.kind == Kind::kFolder;
    const bool is_installed = is_own_folder && is_environment(from);
    const bool is_cache = is_own_folder && !is_installed && is_file(from / "CACHEDIR.TAG");
    const bool is_entered = is_own_folder && !is_installed && !is_cache && !is_data_set(from);
    const bool stays = is_entered && present && present->kind == Kind::kFolder && present->permissions == permissions_;
    if (present && !stays) fs::remove_all(to);
    if (is_skipped) return;
    if (is_git) {
      stage_git(from, to);
    } else if (is_cache) {
      stage_.omitted.push_back(from);
    } else if (is_entered) {
      if (!stays) fs::create_directories(to);
      if (kept_ != nullptr) kept_->note(name, {});
      copy_folder(name + "/");
    } else if (state.kind == Kind::kFile || (state.kind == Kind::kLink && from.extension() == ".py" && is_file(from))) {
      copy_file(name, state, from, to);
    } else if (state.kind != Kind::kOther) {
      link(name, state, from, to);
    }
  }

  void link(const std::string& name, const FileState& state, const fs::path& from, const fs::path& to) {
    state.kind == Kind::kLink ? stage_link(stage_, from, to) : link_in_view(from, to);
    stage_.stamps[name] = "";
  }

  void copy_file(const std::string& name, const FileState& state, const fs::path& from, const fs::path& to) {
    if (is_data(from)) {
      link(name, state, from, to);
    } else if (const std::optional<std::string> content = read_file(from)) {
      write_new_file(to, *content);
      fs::permissions(to, fs::status(from).permissions() | fs::perms::owner_write | fs::perms::owner_read);
      // A file that the last build has regenerated must not now look newer than what it is made from.
      if (const KeptCopy::Record* record = kept_ != nullptr ? kept_->find(name, state) : nullptr)
        restore_time(to, record->copy);
      stage_.stamps[name] = file_stamp(to);
    } else {  // it matters only if the build wants it, and then fails through the link
      link(name, state, from, to);
      return;
    }
    if (kept_ != nullptr && state.kind == Kind::kFile) kept_->note(name, {state, file_state(to), stage_.stamps[name]});
  }

  Stage& stage_;
  KeptCopy* kept_;
  fs::path scratch_ = stage_.root.parent_path();
  std::uint32_t permissions_ = file_state(stage_.root).permissions;  // of a new folder
};

void copy_project(Stage& stage, KeptCopy* kept) {
  if (kept == nullptr) return Copier(stage, nullptr).copy_folder("");
  kept->take(stage.original, stage.project);
  try {
    if (const fs::perms usual = fs::status(stage.root).permissions(); fs::status(stage.project).permissions() != usual)
      fs::permissions(stage.project, usual);
    Copier(stage, kept).copy_folder("");
  } catch (const fs::filesystem_error&) {  // as for a folder that the last build has closed
    kept->discard();
    stage.stamps.clear();
    stage.omitted.clear();
    Copier(stage, kept).copy_folder("");
  }
  kept->finish(stage.outside());
}

/// It is not the name of a neighbour.
std::string plain_name(const fs::path& folder) {
  std::string name = folder.filename();
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !is_plain(std::string(1, c)); }, '_');
  std::error_code error;
  while (name.empty() || (name != folder.filename() && fs::exists(folder.parent_path() / name, error))) name += '_';
  return name;
}

void stage_neighbours(const Stage& stage, const fs::path& step, const fs::path& staged) {
  const std::vector<fs::path> neighbours = list_folder(step.parent_path());
  const bool is_in_checkout = is_within(step.parent_path(), stage.checkout);
  if (!step.has_filename() || (neighbours.size() > kMostNeighbours && !is_in_checkout)) return;
  for (const fs::path& neighbour : neighbours) {
    const fs::path link = staged.parent_path() / neighbour.filename();
    if (link == staged) continue;
    if (neighbour == step) {
      make_link(staged.filename(), link);
    } else if (neighbour.filename() == ".git") {
      stage_git(neighbour, link);
    } else if (std::error_code error; is_in_checkout && fs::is_symlink(neighbour, error)) {
      stage_link(stage, neighbour, link);
    } else {
      link_in_view(neighbour, link);
    }
  }
}

/// The preloaded library gives a copy the time of its original, which a write then changes.
bool is_mere_copy(const fs::directory_entry& copy, const fs::path& original) {
  std::error_code error;
  return fs::last_write_time(original, error) == copy.last_write_time() &&
         fs::file_size(original, error) == copy.file_size();
}

/// Calls `visit` with each entry under `top` that is the project's, and with its path from the project.
template <typename Visit>
void visit_entries(const Stage& stage, const fs::path& top, const Visit& visit) {
  if (!is_folder(top)) return;
  const std::string inside = stage.project.string() + "/";
  for (fs::recursive_directory_iterator it(top, fs::directory_options::skip_permission_denied);
       it != fs::recursive_directory_iterator(); ++it) {
    const bool is_git_data =
        it->path().filename() == ".git" || (top == stage.outside() && it->path().extension() == ".git");
    if (is_leftover(it->path()) || is_git_data) {
      it.disable_recursion_pending();
    } else {
      const std::string& path = it->path().native();
      visit(*it, path.starts_with(inside) ? path.substr(inside.size())
                                          : it->path().lexically_relative(stage.project).string());
    }
  }
}

}  // namespace

bool is_header(const fs::path& file) { return has_extension(file, " .h .hh .hpp .hxx .cuh .inl .inc .ipp .tpp "); }

bool is_environment(const fs::path& folder) {
  return is_file(folder / "pyvenv.cfg") || is_folder(folder / "conda-meta") || folder.filename() == "node_modules";
}

void link_in_view(const fs::path& real, const fs::path& link) {
  make_link(fmt::format("{}{}", preload::kMark, real), link);
}

Stage stage_project(const fs::path& original, const fs::path& root, bool copy, const fs::path& named, KeptCopy* kept) {
  Stage stage{
      .original = real_path(original), .checkout = {}, .root = root, .project = root, .stamps = {}, .omitted = {}};
  stage.checkout = checkout_of(stage.original, named.empty() ? named : real_path(named));
  std::vector<fs::path> chain = {stage.original};
  while (chain.size() < kLevelsAbove || !is_within(stage.checkout, chain.front().parent_path()))
    chain.insert(chain.begin(), chain.front().parent_path());
  for (const fs::path& step : chain) stage.project /= plain_name(step);
  fs::create_directories(stage.project);
  fs::path staged = root;
  for (const fs::path& step : chain) stage_neighbours(stage, step, staged /= plain_name(step));
  if (copy) {
    copy_project(stage, kept);
  } else {
    for (const fs::path& entry : list_folder(stage.original)) link_in_view(entry, stage.project / entry.filename());
  }
  return stage;
}

Strings Stage::names() const {
  Strings result;
  result.reserve(stamps.size());
  for (const auto& [name, stamp] : stamps) result.push_back(name);
  return result;
}

Strings Stage::written() const {
  Strings result;
  for (const fs::path& top : {root, outside()}) {
    visit_entries(*this, top, [&](const fs::directory_entry& entry, const std::string& name) {
      if (entry.is_symlink() || !entry.is_regular_file()) return;
      const auto known = stamps.find(name);
      const bool was_link = known == stamps.end() || known->second.empty();
      if (was_link ? !is_mere_copy(entry, original / name) : known->second != file_stamp(entry.path()))
        result.push_back(name);
    });
  }
  std::sort(result.begin(), result.end());
  return result;
}

bool Stage::is_rearranged() const {
  size_t kept = 0;
  bool has_new_link = false;
  visit_entries(*this, project, [&](const fs::directory_entry& entry, const std::string& name) {
    const auto known = stamps.find(name);
    if (known != stamps.end()) ++kept;
    if (entry.is_symlink() && (known == stamps.end() || !known->second.empty())) has_new_link = true;
  });
  return has_new_link || kept < stamps.size();
}

std::optional<fs::path> Stage::unlink_folder(const fs::path& folder) const {
  const fs::path target = (project / folder / "").lexically_normal().parent_path();
  if (!is_within(target, root) || !is_folder(target) || !same_file(target, project / folder)) return std::nullopt;
  fs::path own = real_path(root);
  for (const fs::path& step : target.lexically_relative(root)) {
    own = (own / step / "").lexically_normal().parent_path();
    if (!fs::is_symlink(own)) continue;
    if (const fs::path text = fs::read_symlink(own); text.is_relative()) {
      const auto other =
          unlink_folder((own.parent_path() / text).lexically_normal().lexically_relative(real_path(project)));
      if (!other) return std::nullopt;
      own = *other;
      continue;
    }
    const fs::path real = real_path(own);
    if (is_within(real, real_path(root))) {
      own = real;
      continue;
    }
    fs::remove(own);
    fs::create_directory(own);
    for (const fs::path& entry : list_folder(real)) link_in_view(entry, own / entry.filename());
  }
  return own;
}

bool Stage::rewrite(const fs::path& file, std::string_view content) const {
  const std::optional<fs::path> folder = unlink_folder(file.parent_path());
  if (!folder || !is_file(*folder / file.filename())) return false;
  write_file(*folder / file.filename(), content);
  return true;
}

bool is_cuda_source(const fs::path& file) { return has_extension(file, " .cu .cuh "); }

bool is_source(const fs::path& file) { return is_cuda_source(file) || has_extension(file, " .c .cc .cpp .cxx .c++ "); }

}  // namespace cuext
