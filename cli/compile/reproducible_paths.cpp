#include "cli/compile/reproducible_paths.hpp"

#include "cli/compile/gcc.hpp"
#include "cli/compile/nvcc.hpp"
#include "cli/compile/object_cache.hpp"
#include "probes/machine/arch.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/util/hash.hpp"

namespace cuext {

Strings prefix_map_flags(const PathMap& paths, bool for_nvcc) {
  Strings flags;
  for (const auto& [folder, name] : paths) {
    const std::optional<std::string> flag = gcc::map_path(folder, name);
    if (flag && (!for_nvcc || is_plain(folder))) flags.push_back(for_nvcc ? nvcc::for_host(*flag) : *flag);
  }
  return flags;
}

std::string with_mapped_files(std::string_view ptx, const PathMap& paths) {
  std::string result;
  for (size_t at = 0; (at = ptx.find("\n\t.file\t")) != std::string_view::npos;) {
    const size_t path = std::min(ptx.find('"', at), ptx.size() - 1) + 1;
    result.append(ptx.substr(0, path));
    ptx.remove_prefix(path);
    const auto known =
        std::find_if(paths.rbegin(), paths.rend(), [&](const auto& entry) { return ptx.starts_with(entry.first); });
    if (known == paths.rend()) continue;
    result.append(known->second);
    const size_t end = std::min(ptx.find('\n'), ptx.size());
    result.append(ptx.substr(known->first.size(), end - known->first.size()));
    if (result.ends_with('"')) result.append(", 1, 1");  // a time and a size, or ptxas takes the file's own
    ptx.remove_prefix(end);
  }
  return result.append(ptx);
}

std::string unit_id(const CompileJob& job) {
  Strings flags = without_environment(job).flags;
  take_arch_flags(flags);  // so that each arch's code is the same beside any others
  std::erase_if(flags, [](const std::string& flag) { return contains(flag, "/"); });
  const fs::path source = job.source;
  Key key;
  key.add("source", (source.is_absolute() ? source.filename() : source).string());
  return key.add("content", sha256_file(job.project / source)).add("flags", flags).hex();
}

bool may_run_in_steps(const fs::path& nvcc, const fs::path& launcher) {
  return launcher.empty() && real_path(nvcc).filename() == "nvcc" && !is_script(nvcc);
}

std::optional<Finding> check_reproducible_tools(const Toolkit& toolkit, const HostCompiler& compiler,
                                                const fs::path& launcher) {
  if (!gcc::can_map_paths(compiler)) {
    return warning("not-reproducible", compiler.title() + " writes the paths of torch's headers into a module")
        .with_fix("Build with gcc 8 or clang 10, or later.");
  }
  if (may_run_in_steps(toolkit.nvcc, launcher)) return std::nullopt;
  const nvcc::NamingOptions known = nvcc::naming_options(toolkit.nvcc);
  if (known.seed && known.path) return std::nullopt;
  return warning("not-reproducible", fmt::format("behind a {}, nvcc {} may put {} into the names of kernels",
                                                 launcher.empty() ? "script" : "launcher", toolkit.version.release(),
                                                 known.path ? "its process id" : "a source's path"))
      .with_fix(
          "Name nvcc itself with --nvcc and use no launcher, so that cuext runs nvcc's steps and sets those names.");
}

}  // namespace cuext
