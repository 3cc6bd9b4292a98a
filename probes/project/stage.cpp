#include "probes/project/stage.hpp"

#include "probes/support/files.hpp"
#include "probes/support/input.hpp"
#include "probes/support/process.hpp"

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

/// Lets setup.py ask git about the checkout, through a repository that borrows the objects and can't change them.
void stage_git(const fs::path& from, const fs::path& to) {
  if (!is_folder(from)) {  // a submodule's or work tree's pointer, whose relative path may lead out of the stage
    const std::optional<std::string> target = after(read_file(from).value_or(""), "gitdir:");
    if (target) write_file(to, fmt::format("gitdir: {}\n", from.parent_path() / *target));
    return;
  }
  write_file(to / "objects" / "info" / "alternates", (from / "objects").string() + "\n");
  for (const char* name : {"HEAD", "config", "index", "packed-refs", "shallow"}) {
    if (const std::optional<std::string> content = read_file(from / name)) write_file(to / name, *content);
  }
  fs::create_directory(to / "refs");
  if (!is_folder(from / "refs")) return;
  for (const std::string& ref : list_files(from / "refs")) {
    write_file(to / "refs" / ref, read_file(from / "refs" / ref).value_or(""));
  }
}

void stage_folder(Stage& stage, const fs::path& folder) {
  throw_if_interrupted();
  fs::create_directories(stage.project / folder);
  for (const fs::path& from : list_folder(stage.original / folder)) {
    const fs::path name = folder / from.filename();
    const fs::path to = stage.project / name;
    if (is_leftover(from) || same_file(from, stage.root.parent_path())) continue;
    const auto link_to = [&](const fs::path& target) {
      fs::create_symlink(target, to);
      stage.stamps[name] = "";
    };
    if (from.filename() == ".git") {
      stage_git(from, to);
    } else if (fs::is_symlink(from) && !(is_file(from) && from.extension() == ".py")) {
      const fs::path target = real_path(from);
      link_to(is_within(target, stage.original) ? target.lexically_relative(from.parent_path()) : target);
    } else if (is_folder(from)) {
      if (is_file(from / "CACHEDIR.TAG") && !is_environment(from)) continue;
      if (is_environment(from) || is_data_set(from)) {
        link_to(from);
      } else {
        stage_folder(stage, name);
      }
    } else if (is_file(from)) {
      // A file that can't be read matters only if the build wants it, and then fails through the link.
      if (const std::optional<std::string> content = is_data(from) ? std::nullopt : read_file(from)) {
        write_file(to, *content);
        fs::permissions(to, fs::status(from).permissions() | fs::perms::owner_write | fs::perms::owner_read);
        stage.stamps[name] = file_stamp(to);
      } else {
        link_to(from);
      }
    }
  }
}

std::string plain_name(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !is_plain(std::string(1, c)); }, '_');
  return name.empty() ? "_" : name;
}

}  // namespace

bool is_header(const fs::path& file) { return has_extension(file, " .h .hh .hpp .hxx .cuh .inl .inc .ipp .tpp "); }

bool is_environment(const fs::path& folder) {
  return is_file(folder / "pyvenv.cfg") || is_folder(folder / "conda-meta") || folder.filename() == "node_modules";
}

Stage stage_project(const fs::path& original, const fs::path& root, bool copy) {
  Stage stage{.original = real_path(original), .root = root, .project = root, .stamps = {}};
  std::vector<fs::path> chain = {stage.original};
  while (chain.size() < kLevelsAbove) chain.insert(chain.begin(), chain.front().parent_path());
  for (const fs::path& step : chain) {
    const fs::path above = stage.project;
    stage.project /= plain_name(step.filename());
    fs::create_directories(stage.project);
    const std::vector<fs::path> neighbours = list_folder(step.parent_path());
    if (!step.has_filename() || neighbours.size() > kMostNeighbours) continue;
    for (const fs::path& neighbour : neighbours) {
      const fs::path link = above / neighbour.filename();
      if (neighbour.filename() == ".git") {
        stage_git(neighbour, link);
      } else if (neighbour != step && link != stage.project) {
        fs::create_symlink(neighbour, link);
      }
    }
  }
  if (copy) {
    stage_folder(stage, "");
  } else {
    for (const fs::path& entry : list_folder(stage.original))
      fs::create_symlink(entry, stage.project / entry.filename());
  }
  return stage;
}

Strings Stage::names() const {
  Strings result;
  for (const auto& [name, stamp] : stamps) result.push_back(name);
  return result;
}

Strings Stage::written() const {
  Strings result;
  for (fs::recursive_directory_iterator it(project); it != fs::recursive_directory_iterator(); ++it) {
    if (is_leftover(it->path()) || it->path().filename() == ".git") {
      it.disable_recursion_pending();
    } else if (!it->is_symlink() && it->is_regular_file()) {
      const std::string name = it->path().lexically_relative(project);
      const auto known = stamps.find(name);
      if (known == stamps.end() || known->second != file_stamp(it->path())) result.push_back(name);
    }
  }
  std::sort(result.begin(), result.end());
  return result;
}

bool Stage::rewrite(const fs::path& file, std::string_view content) const {
  const fs::path target = (project / file).lexically_normal();
  if (!is_within(target, root) || !same_file(target, project / file)) return false;
  fs::path folder = root;
  for (const fs::path& step : target.parent_path().lexically_relative(root)) {
    folder /= step;
    if (!fs::is_symlink(folder)) continue;
    const fs::path real = real_path(folder);
    if (is_within(real, real_path(root))) {
      folder = real;
      continue;
    }
    fs::remove(folder);
    fs::create_directory(folder);
    for (const fs::path& entry : list_folder(real)) fs::create_symlink(entry, folder / entry.filename());
  }
  write_file(folder / target.filename(), content);
  return true;
}

}  // namespace cuext
