#include "probes/project/checkout.hpp"

#include "probes/platform/files.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/project/stage.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

constexpr int kDeepest = 5;
constexpr int kDeepestPackage = 12;
constexpr size_t kMostEntriesToSearch = 2000;

void add_files(const fs::path& folder, const Strings& extensions, int depth, Strings& found) {
  const std::vector<fs::path> entries = list_folder(folder);
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    if (has(extensions, entry.extension().string()) && is_file(entry)) {
      found.push_back(entry);
    } else if (depth > 1 && entries.size() < kMostEntriesToSearch && !name.starts_with('.') && name != "build" &&
               is_folder(entry) && !fs::is_symlink(entry) && !is_environment(entry)) {
      add_files(entry, extensions, depth - 1, found);
    }
  }
}

bool builds_extension(const fs::path& file) {
  const std::string text = read_script(file);
  if (file.extension() == ".py") {
    static const Pattern other_framework(R"((import|from) +(tensorflow|mxnet|paddle|jax|chainer|jittor|oneflow)\b)");
    if (other_framework.is_in(text) && !contains(text, "torch")) return false;
    return contains(text, "cpp_extension") || (contains(text, "ext_modules") && contains(lower(text), "cuda"));
  }
  const fs::path folder = file.parent_path();
  const std::string all = lower(text + read_script(folder / "CMakeLists.txt") + read_script(folder / "meson.build"));
  return contains(all, "torch") || contains(all, "cuda");
}

void add_pins(const std::string& line, const std::string& place, PythonPins& pins) {
  for (const std::string& standard : words_after(line, "-std=")) pins.standards.push_back({place, standard});
  for (const std::string& arch : words_after(line, "arch=compute_"))
    pins.gencodes.push_back({place, "compute_" + arch});
  const std::string rest = after(line, "TORCH_CUDA_ARCH_LIST").value_or("");
  const Strings parts = split(replace_all(rest, "\"", "'"), "'");  // "] = ", then the list
  if (parts.size() > 1 && replace_all(parts[0], " ", "") == "]=") pins.arch_lists.push_back({place, parts[1]});
}

}  // namespace

Strings words_after(const std::string& line, const std::string& marker) {
  Strings words;
  for (size_t at = line.find(marker); at != std::string::npos; at = line.find(marker, at + 1)) {
    const size_t start = at + marker.size();
    words.push_back(line.substr(start, line.find_first_of("'\" ,", start) - start));
  }
  return words;
}

Strings project_files(const fs::path& folder, const Strings& extensions) {
  Strings found;
  add_files(folder, extensions, kDeepest, found);
  return found;
}

Strings python_files(const fs::path& folder) {
  Strings found;
  add_files(folder, {".py"}, kDeepestPackage, found);
  return found;
}

Strings extension_folders(const fs::path& folder) {
  Strings folders;
  for (const fs::path file : project_files(folder, {".py", ".toml"})) {
    const fs::path project = file.parent_path();
    if (project == folder || !is_named_like_setup(file)) continue;
    if (build_file(project) == file.filename() && builds_extension(file)) folders.push_back(project);
  }
  return folders;
}

Strings ffi_scripts(const fs::path& folder) {
  Strings files = project_files(folder, {".py"});
  std::erase_if(files, [](const std::string& file) {
    const std::string text = read_script(file);
    return !contains(text, "torch.utils.ffi") || !contains(text, "create_extension");
  });
  return files;
}

PythonPins find_pins(const fs::path& folder) {
  PythonPins pins;
  for (const fs::path file : project_files(folder, {".py"})) {
    const std::string text = read_script(file);
    if (!contains(text, "cpp_extension")) continue;
    int number = 0;
    for (size_t start = 0; start < text.size();) {
      const std::string line = text.substr(start, text.find('\n', start) - start);
      start += line.size() + 1;
      add_pins(line.substr(0, line.find('#')), fmt::format("{}:{}", file.lexically_relative(folder), ++number), pins);
    }
  }
  return pins;
}

}  // namespace cuext
