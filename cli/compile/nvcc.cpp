#include "cli/compile/nvcc.hpp"

#include "probes/machine/arch.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/util/compiler_args.hpp"

namespace cuext::nvcc {
namespace {

// The count reaches the binary, so it is the same whatever --jobs and the machine are.
constexpr int kSplitCompile = 8;

constexpr const char* kSeedOption = "--frandom-seed";
constexpr const char* kPathOption = "--orig_src_path_name";

}  // namespace

Strings host_compiler(const fs::path& compiler) { return {"-ccbin", compiler}; }

std::string for_host(const std::string& flag) { return "-Xcompiler=" + flag; }

std::optional<Strings> handed_to_host(const Strings& flags, size_t& i) {
  const std::string name = flags[i].substr(0, flags[i].find('='));
  if (name != "-Xcompiler" && name != "--compiler-options") return std::nullopt;
  const bool is_apart = name == flags[i] && i + 1 < flags.size();
  return split(is_apart ? flags[++i] : after(flags[i], "=").value_or(""), ", '\"");
}

Strings with_prepended_folders(const Strings& include_dirs) {
  Strings flags = shell_split(env_var("NVCC_PREPEND_FLAGS"));
  for (std::string& flag : flags) {
    if (flag.starts_with("-I") && flag.size() > 2 && flag[2] != '=') flag.insert(2, "=");
  }
  Strings folders;
  for (const std::string& list : take_option(flags, {"-I", "--include-path"})) append(folders, split(list, ","));
  for (const std::string& folder : include_dirs) {
    if (!has(folders, folder)) folders.push_back(folder);
  }
  return folders;
}

Strings as_cuda() { return {"-x", "cu"}; }

Strings link_device_code_to(const fs::path& object) { return {for_host("-fPIC"), "-o", object}; }

Strings lto_gencode_flags(const Archs& archs) {
  Strings flags = gencode_flags(archs);
  for (std::string& flag : flags) flag = replace_all(flag, "sm_", "lto_");
  return flags;
}

Strings split_compile_flags(const Strings& flags, const Toolkit& toolkit) {
  if (toolkit.version < Version{12, 4} || contains(join(flags, " "), "-split-compile")) return {};
  return {fmt::format("--split-compile={}", kSplitCompile)};
}

void add_line_info(Strings& flags) {
  const Strings enough = {"-G", "--device-debug", "-lineinfo", "--generate-line-info"};
  if (std::find_first_of(flags.begin(), flags.end(), enough.begin(), enough.end()) == flags.end())
    flags.emplace_back("-lineinfo");
  flags.emplace_back("-Xfatbin=-compress=false");  // so that `debug` can read the kernels' names
  // No sanitizer sees an overflow within a thread's stack, but the author's assertion may. CMake's Release drops those.
  for (std::string& flag : flags) {
    if (flag == "-DNDEBUG" || flag.starts_with("-DNDEBUG=")) flag = "-UNDEBUG";
  }
  flags.push_back(for_host("-UNDEBUG"));
}

void keep_newest_arch(Strings& argv) {
  const Archs archs = take_arch_flags(argv);
  if (!archs.empty()) append(argv, gencode_flags({{archs.back().capability, archs.back().suffix}}));
}

bool would_mangle(const std::string& flag) {
  if (!flag.starts_with("-D") || !contains(flag, "=") || contains(flag, "\\,")) return false;
  return flag.find_first_of("$`") != std::string::npos ||
         (contains(flag, ",") && flag.find_first_of("\"'({<") != std::string::npos);
}

Strings list_steps(const fs::path& folder) { return {"--dryrun", "--keep", "--keep-dir", folder}; }

std::string allowing_missing_bodies(const std::string& step) {
  return replace_all(step, " -tused ", " -tused --diag_suppress=114,821 ");
}

/// The path's option is the front ends', and is not documented.
NamingOptions naming_options(const fs::path& nvcc) {
  const auto says = [&](const Strings& argv, const char* option) {
    return contains(run({.argv = argv, .env = compiler_environment(), .limit = query_limit()}).output, option);
  };
  return {says({nvcc, "--help"}, kSeedOption), says({nvcc, "--dryrun", "-c", "-x", "cu", kNullDevice}, kPathOption)};
}

Strings naming_flags(const fs::path& nvcc, const std::string& source, const std::string& id) {
  const NamingOptions known = naming_options(nvcc);
  Strings flags = {kTemporariesBesideObject};
  if (known.seed) flags.push_back(fmt::format("{}=0x{}", kSeedOption, id.substr(0, 7)));
  for (const char* tool : {"-Xcudafe", "-Xcicc"}) {
    const std::string name = is_plain(source) && !source.starts_with('/') ? source : id;
    if (known.path) flags.push_back(fmt::format("{}={}={}", tool, kPathOption, name));
  }
  return flags;
}

}  // namespace cuext::nvcc
