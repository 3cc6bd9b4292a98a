#include "cli/builder/invoke.hpp"

#include "probes/support/files.hpp"
#include "probes/support/flags.hpp"
#include "probes/toolchain/trial.hpp"

namespace cuext {
namespace {

/// nvcc lets a shell expand $ and ` in a macro's value, and splits it at commas.
bool nvcc_would_mangle(const std::string& flag) {
  if (!flag.starts_with("-D") || !contains(flag, "=") || contains(flag, "\\,")) return false;
  return flag.find_first_of("$`") != std::string::npos ||
         (contains(flag, ",") && flag.find_first_of("\"'({<") != std::string::npos);
}

/// Builds the command line, standing plain names in for those that nvcc can't take.
class CommandLine {
 public:
  CommandLine(const CompileJob& job, const fs::path& folder) : job_(job), folder_(folder) {}

  Strings build(const NarrowHeaders& narrow) {
    const fs::path links = folder_ / "links";
    Strings argv = {is_nvcc() ? plain_alias(job_.compiler, links) : job_.compiler};
    if (is_nvcc()) append(argv, {"-ccbin", plain_alias(job_.host_compiler, links)});
    for (const auto& [name, text] : narrow.stand_ins) write_file(folder_ / "narrow" / name, text);
    if (!narrow.stand_ins.empty()) argv.push_back("-I" + (folder_ / "narrow").string());
    append(argv, narrow.flags);
    for (const std::string& include_dir : job_.include_dirs) argv.push_back("-I" + usable(include_dir));
    append(argv, flags());
    if (fs::path(job_.source).extension() == ".cuh") append(argv, {"-x", "cu"});
    append(argv, {"-MD", "-MF", folder_ / "unit.d", "-c", source(), "-o", folder_ / "unit.o"});
    return argv;
  }

  /// Puts the real folders back in place of their aliases.
  std::string restore(std::string text) const {
    for (const auto& [alias, original] : aliases_) text = replace_all(text, alias, original);
    return text;
  }

 private:
  bool is_nvcc() const { return !job_.host_compiler.empty(); }

  std::string usable(const std::string& folder) {
    if (!is_nvcc() || is_plain(folder)) return folder;
    std::string alias = plain_alias(job_.project / folder, folder_ / "links");
    aliases_[alias] = folder;
    return alias;
  }

  Strings flags() const {
    Strings kept;
    std::string macros;
    for (const std::string& flag : job_.flags) {
      if (is_nvcc() && nvcc_would_mangle(flag)) {
        macros += fmt::format("#define {} {}\n", flag.substr(2, flag.find('=') - 2), flag.substr(flag.find('=') + 1));
      } else {
        kept.push_back(flag);
      }
    }
    if (macros.empty()) return kept;
    write_file(folder_ / "macros.h", macros);
    kept.insert(kept.begin(), {"-include", folder_ / "macros.h"});
    return kept;
  }

  std::string source() const {
    const std::string& source = job_.source;
    if (!is_nvcc() || is_plain(source)) return source.starts_with('-') ? "./" + source : source;
    const fs::path wrapper = folder_ / "unit.cu";
    write_file(wrapper, fmt::format("#include \"{}\"\n", job_.project / source));
    return wrapper;
  }

  const CompileJob& job_;
  fs::path folder_;
  std::map<std::string, std::string> aliases_;
};

}  // namespace

void run_tool(const Strings& argv, const fs::path& project, const fs::path& scratch) {
  Environment env = compiler_environment();
  env["TMPDIR"] = scratch;
  env["PWD"] = project;
  const Outcome outcome = run({.argv = argv, .cwd = project, .env = env});
  if (outcome.ok()) return;
  const std::string output = outcome.output.empty() ? outcome.problem() : outcome.output;
  throw ToolFailure{shell_join(argv), replace_all(output, project.string() + "/", "")};
}

Invocation invoke_compiler(const CompileJob& job, const NarrowHeaders& narrow, const fs::path& folder) {
  fs::create_directories(folder);
  CommandLine command(job, folder);
  try {
    run_tool(command.build(narrow), job.project, folder);
  } catch (ToolFailure& failure) {
    failure.output = command.restore(failure.output);
    throw;
  }
  Invocation result{folder / "unit.o", {}};
  const std::optional<std::string> depfile = read_file(folder / "unit.d");
  if (!depfile) throw ToolFailure{job.compiler, "error: the compiler did not list the files that it read"};
  for (const std::string& listed : parse_depfile(*depfile)) {
    const std::string file = replace_all(command.restore(listed), job.project.string() + "/", "");
    if (is_within(file, folder / "links")) {  // reached through an aliased compiler
      result.files.push_back(real_path(file));
    } else if (!is_within(file, folder)) {
      result.files.push_back(tidy_path(job.project, file));
    }
  }
  return result;
}

}  // namespace cuext
