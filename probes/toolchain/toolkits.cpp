#include "probes/toolchain/toolkits.hpp"

#include <future>
#include <set>

#include "probes/support/files.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/system.hpp"
#include "probes/toolchain/compilers.hpp"

namespace cuext {
namespace {

std::vector<Toolkit> candidates(const Python& python) {
  std::vector<Toolkit> found;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string home = env_var(name); !home.empty()) {
      found.push_back({fs::absolute(home) / "bin" / "nvcc", {Origin::Kind::kEnvironment, name}});
    }
  }
  if (const std::optional<fs::path> usual = find_program("nvcc")) {
    found.push_back({*usual, {Origin::Kind::kEnvironment, "PATH"}});
  }
  const auto look_in = [&](const fs::path& bin, const char* label) {
    if (is_program(bin / "nvcc")) found.push_back({bin / "nvcc", {Origin::Kind::kFound, label}});
  };
  if (!python.prefix.empty()) look_in(python.prefix / "bin", "the Python environment");
  for (const std::string& bin : nvidia_wheel_folders(python, "bin")) look_in(bin, "pip");
  for (const fs::path& folder : search_path()) look_in(folder, "PATH");
  for (const char* parent : {"/usr/local", "/opt"}) {
    for (const fs::path& folder : list_folder(parent)) {
      if (folder.filename().string().starts_with("cuda")) look_in(folder / "bin", "search");
    }
  }
  return found;
}

Outcome ask(const fs::path& nvcc, const Strings& arguments) {
  Command command{.argv = {nvcc}, .env = compiler_environment(), .limit = kQueryLimit};
  append(command.argv, arguments);
  return run(command);
}

/// Sets the root, headers and libraries if `root` has them: directly, or under targets/ as conda's does.
bool adopt_root(Toolkit& toolkit, const fs::path& root) {
  std::vector<fs::path> trees = {root};
  append(trees, list_folder(root / "targets"));
  for (const fs::path& tree : trees) {
    if (!is_file(tree / "include" / "cuda_runtime.h")) continue;
    toolkit.root = root;
    toolkit.include_dir = tree / "include";
    for (const char* name : {"lib64", "lib", "lib64/stubs", "lib/stubs"}) {
      if (is_folder(tree / name)) toolkit.library_dirs.push_back(tree / name);
    }
    return true;
  }
  return false;
}

void find_root(Toolkit& toolkit) {
  const fs::path above = toolkit.nvcc.parent_path().parent_path();
  const bool is_real = is_file(toolkit.nvcc.parent_path() / "nvcc.profile");
  if (is_real && adopt_root(toolkit, above)) return;
  // A wrapper script: the real nvcc says where it is. Debian's keeps its headers in /usr/include all the same.
  const std::optional<std::string> here =
      after(ask(toolkit.nvcc, {"--dryrun", "-E", "-x", "cu", "/dev/null"}).output, "#$ _HERE_=");
  if (here && adopt_root(toolkit, real_path(*here).parent_path())) return;
  if (!adopt_root(toolkit, above)) toolkit.root = above;
}

Toolkit examine(Toolkit toolkit) {
  if (!is_program(toolkit.nvcc)) {
    toolkit.problem = "there is no such program";
    return toolkit;
  }
  // Started through a link, nvcc looks for its parts beside the link.
  if (const fs::path real = real_path(toolkit.nvcc);
      real.filename() == "nvcc" && !is_file(toolkit.nvcc.parent_path() / "nvcc.profile")) {
    toolkit.nvcc = real;
  }
  const Outcome banner = ask(toolkit.nvcc, {"--version"});
  const std::optional<std::string> release = after(banner.output, ", release ");
  if (!banner.ok() || !release) {
    toolkit.problem = banner.ok() ? "it is not nvcc" : banner.problem();
    return toolkit;
  }
  toolkit.version = Version::parse(after(*release, ", V").value_or(*release));
  find_root(toolkit);
  for (const std::string& word : split(ask(toolkit.nvcc, {"--list-gpu-code"}).output, " \n")) {
    if (word.starts_with("sm_")) toolkit.capabilities.push_back(Version::parse(word.substr(3)).major);
  }
  std::sort(toolkit.capabilities.begin(), toolkit.capabilities.end());
  const fs::path host_config = toolkit.include_dir / "crt" / "host_config.h";
  const std::string limits = toolkit.include_dir.empty() ? "" : read_file(host_config).value_or("");
  toolkit.newest_gcc = newest_accepted(limits, "gcc");
  toolkit.newest_clang = newest_accepted(limits, "clang");

  Key identity;
  identity.add("banner", banner.output).add("nvcc", Strings{real_path(toolkit.nvcc), file_stamp(toolkit.nvcc)});
  for (const char* part : {"bin/nvcc", "bin/ptxas", "bin/cudafe++", "nvvm/bin/cicc"}) {
    identity.add(part, file_stamp(toolkit.root / part));
  }
  toolkit.identity = identity.add("host_config", limits).hex();
  return toolkit;
}

}  // namespace

std::vector<Toolkit> probe_toolkits(const std::optional<Setting>& named, const Python& python) {
  if (named) {
    const std::string nvcc = is_folder(named->value) ? named->value + "/bin/nvcc" : named->value;
    return {examine({find_program(nvcc).value_or(nvcc), named->origin})};
  }
  std::set<fs::path> programs;
  std::vector<std::future<Toolkit>> probes;
  for (const Toolkit& candidate : candidates(python)) {
    if (programs.insert(real_path(candidate.nvcc)).second) {
      probes.push_back(std::async(std::launch::async, examine, candidate));
    }
  }
  std::set<std::pair<fs::path, Version>> seen;  // a wrapper script is the toolkit that it runs
  std::vector<Toolkit> toolkits;
  for (std::future<Toolkit>& probe : probes) {
    Toolkit toolkit = probe.get();
    if (!toolkit.problem.empty() || seen.emplace(real_path(toolkit.root), toolkit.version).second) {
      toolkits.push_back(std::move(toolkit));
    }
  }
  return toolkits;
}

Environment compiler_environment() {
  return {{"NVCC_PREPEND_FLAGS", std::nullopt},
          {"NVCC_APPEND_FLAGS", std::nullopt},
          {"NVCC_CCBIN", std::nullopt},
          {"LC_ALL", "C"}};
}

Strings inherited_nvcc_flags() {
  Strings flags = shell_split(env_var("NVCC_PREPEND_FLAGS") + " " + env_var("NVCC_APPEND_FLAGS"));
  take_ccbin(flags);
  return flags;
}

Strings compiler_search_variables() {
  Strings settings;
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"}) {
    settings.push_back(fmt::format("{}={}", name, env_var(name)));
  }
  return settings;
}

int newest_accepted(std::string_view host_config, const std::string& family) {
  const std::string macro = family == "gcc" ? "__GNUC__" : "__clang_major__";
  const char* complaint = family == "gcc" ? "unsupported GNU version" : "unsupported clang version";
  // The checks read "#if __GNUC__ > 15" and "#if (__clang_major__ >= 21) || ...", with an #error on the next line.
  const Strings lines = split(host_config, "\r\n");
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (!contains(lines[i + 1], complaint)) continue;
    const std::string test = replace_all(lines[i], " ", "");
    if (const auto bound = after(test, macro + ">=")) return Version::parse(*bound).major - 1;
    if (const auto bound = after(test, macro + ">")) return Version::parse(*bound).major;
  }
  return 0;
}

std::string link_argument(const std::string& library, const Strings& folders) {
  const std::string shared = "lib" + library + ".so";
  for (const std::string& folder : folders) {
    if (is_file(fs::path(folder) / shared) || is_file(fs::path(folder) / ("lib" + library + ".a"))) break;
    for (const fs::path& file : list_folder(folder)) {
      if (file.filename().string().starts_with(shared + ".")) return "-l:" + file.filename().string();
    }
  }
  return "-l" + library;
}

}  // namespace cuext
