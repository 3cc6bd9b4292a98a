#include "cli/build/switches.hpp"

#include "cli/build/local_record.hpp"
#include "cli/build/outcome.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

const Strings kSettingsOfTheMachine = {
    // The user's session
    "HOME", "USER", "LOGNAME", "PWD", "PATH", "TMPDIR", "TEMP", "TMP", "LANG", "LANGUAGE", "LC_*", "TERM", "COLUMNS",
    "LINES", "XDG_*",
    // The environment
    "VIRTUAL_ENV", "CONDA_*", "PYTHON*", "LD_LIBRARY_PATH", "CUEXT_*", "GIT_*",
    // The toolchain
    "CC", "CXX", "CUDA_HOME", "CUDA_PATH", "CUDACXX", "CUDAHOSTCXX", "CUDAARCHS", "CUDAToolkit_ROOT", "NVCC_CCBIN",
    "TORCH_CUDA_ARCH_LIST", "CUDA_VISIBLE_DEVICES", "MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "NVCC_THREADS"};

bool may_be_secret(const std::string& name, const std::string& value) {
  const Pattern secret_name("TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE|(^|_)(KEY|APIKEY|PASS|PAT)($|_)",
                            Pattern::Style::kAnyCase);
  return secret_name.is_in(name) || contains(value, "://");
}

/// Edits of the C++ leave it the same, so that they add no files. What an external build came to is not known.
std::string switches_key(const Fingerprint& built, const std::string& binary) {
  Key key;
  key.add("module", built.abi.contains("module") ? built.abi.at("module") : "");
  for (const auto& [name, value] : built.provenance) {
    if (matches_any({"declared *", "generated *", "outside *", kArgumentsKey}, name)) key.add(name, value);
  }
  for (const auto& [file, hash] : built.sources) {
    if (file.ends_with(".py")) key.add(file, hash);
  }
  return key.add("binary", built.is_external() ? binary : "").hex();
}

}  // namespace

Strings without_settings_of_the_machine(Strings variables) {
  std::erase_if(variables, [](const std::string& name) { return matches_any(kSettingsOfTheMachine, name); });
  return variables;
}

Switches switches_now(const Strings& variables) {
  Switches switches;
  for (const std::string& name : without_settings_of_the_machine(variables)) {
    if (const std::optional<std::string> value = env_var_if_set(name)) switches[name] = *value;
  }
  return switches;
}

void keep_switches(const Fingerprint& built, const std::string& binary, const Strings& variables,
                   const FileHashes& outside, const BuildArguments& arguments, bool prebuilt) {
  Strings names = variables;
  append(names, kFlagVariables);
  KeptSwitches kept{.files = outside, .prebuilt = prebuilt};
  for (const auto& [name, value] : switches_now(names)) {
    if (may_be_secret(name, value)) {
      kept.withheld.push_back(name);
    } else {
      kept.values[name] = value;
    }
  }
  const std::string typed = join(arguments.setup_args, " ") + " " + join(arguments.config_settings, " ");
  if (may_be_secret(typed, typed)) {
    kept.withheld.emplace_back("an argument");  // which no variable can give back
  } else {
    kept.arguments = arguments;
  }
  const std::string key = switches_key(built, binary);
  const auto is_outside = [](const auto& line) { return line.first.starts_with("outside"); };
  const bool is_telling = !kept.values.empty() || built.provenance.contains(kArgumentsKey) ||
                          !without_settings_of_the_machine(variables).empty() ||
                          std::any_of(built.provenance.begin(), built.provenance.end(), is_outside);
  if (is_telling || read_local_record("switches", key).is_object()) write_local_record("switches", key, kept);
}

std::optional<KeptSwitches> kept_switches(const Fingerprint& built, const fs::path& file) {
  const std::string key = switches_key(built, built.is_external() ? sha256_file(file) : "");
  std::optional<KeptSwitches> kept = read_as<KeptSwitches>(read_local_record("switches", key));
  if (!kept || switches_now(kept->withheld).size() != kept->withheld.size()) return std::nullopt;
  return kept;
}

}  // namespace cuext
