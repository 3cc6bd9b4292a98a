#include "cli/pairing/checks.hpp"

namespace cuext {
namespace {

constexpr Version kOldestCmake{3, 18, 0};

Strings pip_install(const Python& python, const Strings& arguments) {
  Strings command = python.has_pip ? Strings{python.executable, "-m", "pip", "install"}
                                   : Strings{"uv", "pip", "install", "--python", python.executable};
  append(command, arguments);
  return command;
}

std::string describe(const fs::path& tool, const Origin& origin) {
  return fmt::format("{} (from {})", tool, origin.label);
}

}  // namespace

Version torch_version(const Machine& machine) { return Version::parse(machine.torch ? machine.torch->version : ""); }

Version torch_cuda(const Machine& machine) { return Version::parse(machine.torch ? machine.torch->cuda : ""); }

std::optional<Finding> check_runtime(const Machine& machine) {
  const Python& python = machine.python;
  if (!python.problem.empty()) {
    return error("python-missing", fmt::format("can't use {} as Python: {}", python.executable, python.problem));
  }
  if (!machine.torch) {
    return error("torch-missing", fmt::format("torch is not installed for {}", python.executable))
        .with_command(pip_install(python, {"torch"}));
  }
  if (machine.torch->problem.empty()) return std::nullopt;
  return error("torch-broken", fmt::format("the torch in {} does not import", python.torch_dir),
               {machine.torch->problem})
      .with_command(pip_install(python, {"--force-reinstall", "torch"}));
}

Findings check_build_tools(const Machine& machine) {
  const Python& python = machine.python;
  Findings findings;
  if (machine.torch && machine.torch->problem.empty() && machine.torch->cuda.empty()) {
    findings.push_back(error("torch-cpu-only", fmt::format("torch {} was built without CUDA", machine.torch->version))
                           .with_command(pip_install(python, {"--force-reinstall", "torch"})));
  }
  if (!machine.has_python_headers) {
    findings.push_back(error("python-headers-missing", fmt::format("Python {} has no Python.h", python.version),
                             {"looked in " + join(python.include_dirs, " and ")}));
  }
  if (machine.cmake.version < kOldestCmake) {
    findings.push_back(error("cmake-missing", fmt::format("found no CMake {} or later", kOldestCmake.release()))
                           .with_command(pip_install(python, {"cmake"})));
  }
  if (machine.ninja.path.empty()) {
    findings.push_back(error("ninja-missing", "found no Ninja").with_command(pip_install(python, {"ninja"})));
  }
  return findings;
}

Findings check_gpus(const Machine& machine, const std::optional<Pairing>& pairing) {
  const Driver& driver = machine.driver;
  Findings findings;
  if (!driver.cuda.empty() && Version::parse(driver.cuda).major < torch_cuda(machine).major) {
    findings.push_back(warning("driver-too-old", fmt::format("the driver runs CUDA up to {}, but torch needs {}",
                                                             driver.cuda, machine.torch->cuda)));
  }
  if (!pairing) return findings;
  const std::string archs = join(arch_names(pairing->archs), " ");
  if (driver.gpus.empty()) {
    findings.push_back(note("no-gpu",
                            fmt::format("no GPU is visible; builds target {} ({})", archs, pairing->arch_origin.label),
                            {driver.problem}));
  }
  for (const Gpu& gpu : driver.gpus) {
    const auto runs = [&](const Arch& arch) { return arch.runs_on(gpu.capability); };
    if (std::any_of(pairing->archs.begin(), pairing->archs.end(), runs)) continue;
    // Building for another machine is deliberate when a flag asks for it.
    const bool deliberate = pairing->arch_origin.kind == Origin::Kind::kNamed;
    findings.push_back(warning("no-kernel-image", fmt::format("code for {} (from {}) won't run on this {}", archs,
                                                              pairing->arch_origin.label, gpu.name))
                           .with_fix(fmt::format("To run here, build with --arch {}.", Arch{gpu.capability}.name()))
                           .as(deliberate ? Severity::kNote : Severity::kWarning));
    break;
  }
  return findings;
}

Finding with_toolkit_command(const Finding& finding, const Machine& machine) {
  const Version cuda = torch_cuda(machine);
  if (cuda.major >= 13) {  // earlier wheels hold no nvcc
    return finding.with_command(
        pip_install(machine.python, {fmt::format("cuda-toolkit[nvcc,cccl,crt,nvvm,cudart]=={}.*", cuda.release())}));
  }
  if (cuda.major < 12) return finding;
  return finding.with_command(
      {"conda", "install", "-c", "conda-forge", "cuda-nvcc", "cuda-cudart-dev", "cuda-version=" + cuda.release()});
}

std::optional<Finding> check_toolkit(const Machine& machine, const Toolkit& toolkit) {
  const std::string nvcc = describe(toolkit.nvcc, toolkit.origin);
  if (!toolkit.problem.empty() && toolkit.origin.label == "CUDA_HOME" && contains(toolkit.nvcc.string(), ":")) {
    return error("cuda-home-malformed", "CUDA_HOME is a list of folders", {"nvcc would be " + toolkit.nvcc.string()});
  }
  std::optional<Finding> finding;
  const Version wanted = torch_cuda(machine);
  if (!toolkit.problem.empty()) {
    finding = error("cuda-toolkit-missing", fmt::format("can't use {}: {}", nvcc, toolkit.problem));
  } else if (toolkit.include_dir.empty()) {
    finding = error("cuda-headers-missing", fmt::format("{} has no cuda_runtime.h under {}", nvcc, toolkit.root));
  } else if (wanted.major != 0 && toolkit.version.major != wanted.major) {
    finding =
        error("cuda-torch-mismatch", fmt::format("{} is CUDA {}, but torch {} needs CUDA {}", nvcc,
                                                 toolkit.version.release(), machine.torch->version, wanted.major));
  }
  return finding ? std::optional(with_toolkit_command(*finding, machine)) : std::nullopt;
}

std::optional<Finding> check_compiler(const Machine& machine, const Toolkit& toolkit, const HostCompiler& compiler) {
  const std::string path = describe(compiler.path, compiler.origin);
  if (!compiler.problem.empty()) {
    return error("host-compiler-missing", fmt::format("can't use {}: {}", path, compiler.problem));
  }
  const bool is_gcc = compiler.family == "gcc";
  const int newest = is_gcc ? toolkit.newest_gcc : toolkit.newest_clang;
  const bool forced = contains(join(machine.inherited_nvcc_flags, " "), "-allow-unsupported-compiler");
  if (newest != 0 && compiler.version.major > newest && !forced) {
    return error("host-compiler-too-new",
                 fmt::format("{} is {}, but nvcc {} accepts {} up to {}", path, compiler.title(),
                             toolkit.version.release(), compiler.family, newest));
  }
  const int oldest = limits_for(torch_version(machine), toolkit.version).oldest_gcc;
  if (is_gcc && compiler.version.major < oldest) {
    return error("host-compiler-too-old",
                 fmt::format("{} is {}, but torch needs gcc {} or later", path, compiler.title(), oldest));
  }
  return std::nullopt;
}

}  // namespace cuext
