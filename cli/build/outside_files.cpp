#include "cli/build/outside_files.hpp"

#include "cli/compile/link_inputs.hpp"
#include "cli/toolchain/libraries.hpp"
#include "probes/binary/elf.hpp"
#include "probes/machine/compilers.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/source/header_references.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

class OutsideFiles {
 public:
  OutsideFiles(const Stage& stage, const Python& python) : root_(stage.project), python_(python), search_(root_) {}

  void add_compiles(Strings pending, const CompileOptions& options) {
    if (pending.empty()) return;
    const FlagFiles flags = read_flag_files(options.flags, root_);
    Strings folders = options.include_dirs;
    for (const char* option : {"-iquote", "-I", "--include-path", "-isystem", "--system-include"})
      append(folders, flags.values(option));
    append(folders, system_include_dirs());
    append(folders, flags.values("-idirafter"));
    std::erase_if(folders, [&](const std::string& folder) { return is_packaged(folder); });

    append(pending, flags.files);
    std::set<std::string> seen;
    while (!pending.empty()) {
      const std::string file = tidy_path(root_, pending.back());
      pending.pop_back();
      if (is_packaged_file(file) || !seen.insert(real_path(root_ / file)).second) continue;
      add(file);
      for (const HeaderReference& reference : header_references(read_file(root_ / file).value_or(""))) {
        if (const auto found = find_header(reference, file, folders)) pending.push_back(*found);
      }
    }
  }

  void add_link(const Extension& extension) {
    Strings folders = path_list_in("LIBRARY_PATH");
    append(folders, local_library_folders());
    for (const fs::path file : named_link_inputs(read_flag_files(extension.link_flags, root_), folders, root_)) {
      // A shared library is not copied into the module.
      if (!is_library_name(file) && !is_packaged(file.parent_path())) add(file);
    }
  }

  FingerprintPart lines() {
    for (const auto& [name, hashes] : hashes_) lines_["outside " + name] = join({hashes.begin(), hashes.end()}, " ");
    return lines_;
  }

 private:
  bool is_packaged_file(const std::string& file) const { return file.starts_with('/') && !is_users_own(file, python_); }

  bool is_packaged(const fs::path& folder) const {
    const bool is_toolkits =
        folder.is_absolute() && (is_file(folder / "cuda_runtime_api.h") || is_file(folder / "../cuda_runtime_api.h") ||
                                 is_file(folder / static_library_name("cudadevrt")));
    return is_toolkits || is_packaged_file(folder / "");
  }

  std::optional<std::string> find_header(const HeaderReference& reference, const fs::path& from, Strings folders) {
    if (reference.name.empty()) return std::nullopt;
    if (reference.is_quoted) folders.insert(folders.begin(), from.parent_path());
    for (const fs::path folder : folders) {
      if (!search_.finds(folder, reference.name)) continue;
      const fs::path file = folder / reference.name;
      if (reference.kind == HeaderReference::Kind::kDefined && !is_header(file)) break;  // any other string
      if (reference.kind == HeaderReference::Kind::kIncludeNext && same_file(root_ / file, root_ / from)) continue;
      if (reference.kind == HeaderReference::Kind::kTested && file.is_absolute() && !is_packaged_file(file))
        lines_["found " + file.filename().string()] = "yes";
      return file;
    }
    return std::nullopt;
  }

  void add(const fs::path& file) {
    if (file.is_absolute() && is_file(file)) hashes_[file.filename()].insert(sha256_file(file));
  }

  fs::path root_;
  const Python& python_;
  FileSearch search_;
  std::map<std::string, std::set<std::string>> hashes_;
  FingerprintPart lines_;
};

}  // namespace

bool is_users_own(const fs::path& file, const Python& python) {
  Strings packaged = python.include_dirs;
  append(packaged, python.install_dirs);
  append(packaged, {python.torch_dir, real_path(python.torch_dir), python.torch_dir.parent_path() / "nvidia"});
  for (const fs::path& prefix : {fs::path("/"), fs::path(kSystemPrefix), python.prefix}) {
    append(packaged, {prefix / "include", prefix / "targets"});
    for (const fs::path& folder : library_folders_under(prefix)) packaged.push_back(folder);
  }
  const auto holds_it = [&](const std::string& folder) { return is_within(file, folder); };
  return !contains(file.string(), "-packages/") && std::none_of(packaged.begin(), packaged.end(), holds_it) &&
         !fetched_library_at(file);
}

FingerprintPart outside_files(const Extension& extension, const Stage& stage, const Python& python) {
  OutsideFiles files(stage, python);
  for (const CompileOptions* options : {&extension.c, &extension.cxx, &extension.nvcc}) {
    Strings sources = extension.sources;
    std::erase_if(sources, [&](const std::string& source) { return &extension.options_for(source) != options; });
    files.add_compiles(sources, *options);
  }
  files.add_link(extension);
  return files.lines();
}

}  // namespace cuext
