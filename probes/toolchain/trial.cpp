#include "probes/toolchain/trial.hpp"

#include "probes/support/cache.hpp"
#include "probes/support/embedded.hpp"
#include "probes/support/hash.hpp"

namespace cuext {
namespace {

constexpr std::chrono::seconds kTrialLimit{120};

}  // namespace

fs::path plain_alias(const fs::path& path, const fs::path& links) {
  if (is_plain(path.string())) return path;
  const bool whole = is_folder(path);
  const fs::path folder = whole ? path : path.parent_path();
  const fs::path link = links / sha256(folder.string()).substr(0, 16);
  fs::create_directories(links);
  if (!fs::is_symlink(link)) fs::create_directory_symlink(folder, link);
  return whole ? link : link / path.filename();
}

Trial try_pairing(const Toolkit& toolkit, const HostCompiler& compiler, const Strings& nvcc_flags) {
  const std::string_view source = embedded_file("presets/trial.cu");
  const std::string cudart = link_argument("cudart", toolkit.library_dirs);
  const std::string key = Key()
                              .add("source", source)
                              .add("nvcc", toolkit.identity)
                              .add("compiler", compiler.identity)
                              .add("flags", nvcc_flags)
                              .add("cudart", cudart)
                              .add("environment", compiler_search_variables())
                              .add("glibc", file_stamp("/usr/include/features.h"))
                              .hex();
  if (recall("trials", key) == true) return {true, {}};

  const TempFolder scratch = make_scratch();
  write_file(scratch.path() / "trial.cu", source);
  const fs::path links = scratch.path() / "links";
  Strings compile = {plain_alias(toolkit.nvcc, links), "-ccbin", plain_alias(compiler.path, links)};
  append(compile, nvcc_flags);
  append(compile, {"-Xcompiler", "-fPIC", "-c", "trial.cu", "-o", "trial.o"});
  Strings link = {compiler.path, "-shared", "-Wl,--no-undefined", "trial.o", "-o",
                  "trial.so",    cudart,    "-lstdc++",           "-lm"};
  for (const std::string& folder : toolkit.library_dirs) link.push_back("-L" + folder);

  Environment env = compiler_environment();
  env["TMPDIR"] = scratch.path();
  for (const Strings& argv : {compile, link}) {
    const Outcome outcome = run({.argv = argv, .cwd = scratch.path(), .env = env, .limit = kTrialLimit});
    if (!outcome.ok()) return {false, outcome.timed_out || outcome.output.empty() ? outcome.problem() : outcome.output};
  }
  remember("trials", key, true);
  return {true, {}};
}

}  // namespace cuext
