#include "cli/compile/pruned_headers.hpp"

#include "cli/compile/reproducible_paths.hpp"
#include "probes/source/pruning.hpp"
#include "probes/storage/presets.hpp"
#include "probes/storage/safe_symlink.hpp"

namespace cuext {
namespace {

PruningPreset read_pruning_preset(const PresetTable& file) {
  return {file.texts("folders"),          file.texts("files"),
          file.texts("endings"),          file.texts("implicit_names"),
          file.texts("attached_pragmas"), file.texts("unless_flags")};
}

}  // namespace

const PruningPreset& pruning_preset() {
  static const PruningPreset preset = load_preset("pruning", read_pruning_preset);
  return preset;
}

bool may_prune(const CompileJob& job) {
  if (!job.prunes || !job.launcher.empty()) return false;
  const Strings words = split(join(job.flags, " "), " ,=");
  const auto rules_out = [](const std::string& word) { return matches_any(pruning_preset().unless_flags, word); };
  if (std::any_of(words.begin(), words.end(), rules_out)) return false;
  if (job.is_cuda()) return may_run_in_steps(job.compiler, job.launcher);
  const auto language = std::find(words.begin(), words.end(), "-x");
  if (language != words.end()) return language + 1 != words.end() && language[1] == "c++";
  return has(Strings{".cpp", ".cc", ".cxx"}, fs::path(job.source).extension());
}

void prune_headers(const CompileJob& job, const std::vector<PreprocessedFile>& passes) {
  const PruningPreset& preset = pruning_preset();
  std::vector<fs::path> libraries = {real_path(plain_folder("headers"))};
  for (const std::string& name : job.environment_dirs) {
    const fs::path folder = real_path(job.project / name);
    if (is_folder(folder / "torch") || is_file(folder / "Python.h")) libraries.push_back(folder);
  }
  std::map<fs::path, bool> known;  // whether a folder is one of those, or lies in one
  const auto origin_of = [&](std::string_view name) {
    const fs::path file = name;
    const auto [folder, is_new] = known.try_emplace(file.parent_path());
    if (is_new) {
      const fs::path real = real_path(job.project / folder->first);
      folder->second = std::any_of(libraries.begin(), libraries.end(),
                                   [&](const fs::path& library) { return is_within(real, library); });
    }
    if (folder->second) return TokenOrigin::kLibrary;
    if (!file.is_absolute() || is_within(file, job.project)) return TokenOrigin::kProject;
    const auto has_ending = [&](const std::string& ending) { return name.ends_with(ending); };
    const bool is_listed = std::any_of(preset.endings.begin(), preset.endings.end(), has_ending) ||
                           matches_any(preset.files, file.filename().string()) ||
                           std::any_of(std::find(file.begin(), file.end(), "include"), file.end(),
                                       [&](const fs::path& part) { return has(preset.folders, part); });
    return is_listed ? TokenOrigin::kLibrary : TokenOrigin::kSystem;
  };
  std::vector<PassText> texts;
  for (const PreprocessedFile& pass : passes) texts.push_back({read_file(pass.path).value_or(""), pass.is_for_device});
  const std::optional<Strings> pruned = prune(texts, {origin_of, preset.implicit_names, preset.attached_pragmas});
  for (size_t i = 0; pruned && i < passes.size(); ++i) write_file(passes[i].path, (*pruned)[i]);
}

}  // namespace cuext
