#include "cli/build/compile_commands.hpp"

#include "cli/compile/clangd.hpp"
#include "cli/compile/gcc.hpp"
#include "cli/compile/nvcc.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"
#include "probes/storage/embedded.hpp"

namespace cuext {
namespace {

/// An editor needs them after the cache has been cleared, too.
fs::path clangd_headers() {
  fs::path unpacked = unpack_embedded("presets/clangd");
  fs::path kept = user_folder(UserFolder::kState) / "cuext/clangd";
  if (!kept.is_absolute() || !ensure_writable_folder(kept)) return unpacked;
  for (const fs::path& file : list_folder(unpacked)) {
    if (file.extension() == ".h") refresh_file(kept / file.filename(), read_file(file).value_or(""));
  }
  return kept;
}

Json entry_for(const CompileJob& unit, const fs::path& folder, const Toolkit& toolkit) {
  const std::string source = (folder / unit.source).lexically_normal();
  Strings folders;
  for (const std::string& each : unit.include_dirs) {
    const std::string path = (folder / each).lexically_normal();
    append(folders,
           has(unit.system_dirs, each) ? gcc::system_include_folder(path) : Strings{gcc::include_folder(path)});
  }
  const auto completed = [&](Strings argv) {
    argv.insert(argv.begin() + 1, folders.begin(), folders.end());
    append(argv, {"-c", source});
    return argv;
  };
  Strings own = {unit.compiler};
  if (unit.is_cuda()) append(own, nvcc::host_compiler(unit.host_compiler));
  append(own, unit.flags);
  // Of the two keys, clangd reads the second.
  return {{"directory", folder},
          {"file", source},
          {"command", shell_join(completed(own))},
          {"arguments", completed(unit.is_cuda() ? clangd_command(unit, toolkit, clangd_headers()) : own)}};
}

}  // namespace

std::vector<Json> compile_commands(const std::vector<ModulePlan>& plans, const Toolkit& toolkit) {
  std::vector<Json> entries;
  for (const ModulePlan& plan : plans) {
    for (const CompileJob& unit : plan.job.units) entries.push_back(entry_for(unit, plan.folder, toolkit));
  }
  return entries;
}

void write_compile_commands(const std::vector<Json>& entries, const fs::path& file) {
  write_file(real_path(is_folder(file) ? file / "compile_commands.json" : file), to_text(entries, 2) + "\n");
}

}  // namespace cuext
