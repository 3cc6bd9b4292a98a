#include "cli/debug/sanitizer.hpp"

#include "probes/binary/fatbin.hpp"
#include "probes/binary/symbols.hpp"
#include "probes/support/files.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

constexpr const char* kSanitizerName = "compute-sanitizer";
// Parts of the symbols of torch's own kernels, and of those of the libraries that it calls.
const Strings kLibraryKernels = {"N2at6native",   "N2at4cuda", "at_cuda_detail", "N3c10",     "pytorch_flash",
                                 "PyTorchMemEff", "cudnn",     "cublas",         "cusparse",  "cusolver",
                                 "cutlass_80_",   "_xmma_",    "nvjet_",         "gemm_128x", "gemm_64x",
                                 "gemm_32x",      "nccl",      "triton_"};

bool sanitizer_runs(const fs::path& program) {
  return is_program(program) && run({.argv = {program, "--version"}, .limit = query_limit()}).ok();
}

}  // namespace

std::optional<fs::path> find_sanitizer(const std::optional<Setting>& named, const Machine& machine,
                                       const Toolkit& toolkit) {
  if (named) {
    std::optional<fs::path> program = find_program(named->value);
    if (program && sanitizer_runs(*program)) return program;
    throw BadInput(error("command-not-found", fmt::format("--sanitizer: {} does not run", named->value))
                       .with_fix("Give the path of compute-sanitizer."));
  }
  std::vector<fs::path> folders = {toolkit.root / "bin", toolkit.root / kSanitizerName};
  append(folders, search_path());
  for (const Toolkit& other : machine.toolkits) folders.push_back(other.root / "bin");
  folders.push_back(machine.python.prefix / "bin");
  for (const fs::path& wheel : list_folder(machine.python.torch_dir.parent_path() / "nvidia"))
    folders.push_back(wheel / "bin");
  for (const fs::path& folder : folders) {
    if (sanitizer_runs(folder / kSanitizerName)) return folder / kSanitizerName;
  }
  return std::nullopt;
}

Finding without_sanitizer(const std::string& why, const Toolkit& toolkit) {
  return warning("sanitizer-missing", why + ", so launches are only made to block",
                 {"unknown: the kernel, line and address of a bad access",
                  "unseen: an overflow that stays within memory that the process owns, as most do"})
      .with_fix(fmt::format("Install the toolkit's package: cuda-sanitizer-{}-{} from NVIDIA's apt or dnf repository, "
                            "or cuda-sanitizer-api from conda-forge. --sanitizer EXE names one elsewhere.",
                            toolkit.version.major, toolkit.version.minor));
}

Strings sanitizer_command(const fs::path& sanitizer, const std::vector<fs::path>& libraries, const fs::path& log) {
  Strings argv = {sanitizer, "--tool", "memcheck", "--target-processes", "all", "--log-file", log};
  // torch probes the API with calls that fail.
  append(argv, {"--report-api-errors", "no", "--print-limit", "200", "--strip-paths", "no"});
  append(argv, {"--padding", std::to_string(kSanitizerPadding), "--launch-timeout", "0"});
  std::set<std::string> stems;
  for (const fs::path& library : libraries) {
    for (const std::string& symbol : kernel_symbols(library)) stems.insert(symbol_stem(symbol));
  }
  for (const std::string& stem : stems) append(argv, {"--kernel-name", "kns=" + stem});
  for (const std::string& part : stems.empty() ? kLibraryKernels : Strings{})
    append(argv, {"--kernel-name-exclude", "kns=" + part});
  return argv;
}

}  // namespace cuext
