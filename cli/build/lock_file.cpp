#include "cli/build/lock.hpp"
#include "cli/build/lock_environment.hpp"
#include "probes/storage/input.hpp"
#include "probes/storage/spelling.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// JSON's strings are TOML's too.
std::string toml_string(const std::string& text) { return replace_all(to_text(text), "\x7f", "\\u007f"); }

std::string toml_key(const std::string& text) { return Pattern(R"(^[\w-]+$)").is_in(text) ? text : toml_string(text); }

std::string toml_table(const std::string& name, const FingerprintPart& rows) {
  std::string text = fmt::format("\n[{}]\n", name);
  for (const auto& [key, value] : rows) text += fmt::format("{} = {}\n", toml_key(key), toml_string(value));
  return text;
}

Manifest locked_packages(const std::string& kind, const Json& table) {
  Manifest manifest{
      .kind = kind, .version = table.at("version"), .source = table.at("source"), .packages = table.at("list")};
  check_packages_of(manifest);
  return manifest;
}

std::optional<LockedEnvironment> parse_environment(std::string_view text) {
  const Json toml = parse_toml(text);
  if (!toml.contains("environment")) return std::nullopt;
  const Json& table = toml.at("environment");
  check_spelling(table, {"python", "torch-cuda", "indexes", "packages", "sources", "submodules"});
  const LockedEnvironment environment{table.at("python"),  table.at("packages"),   table.at("sources"),
                                      table.at("indexes"), table.at("torch-cuda"), table.at("submodules")};
  if (!Pattern(R"(^3\.\d+$)").is_in(environment.python))
    throw std::invalid_argument("environment.python is no version");
  for (const std::string& package : environment.packages) {
    if (!Pattern(R"(^\w[\w.-]*==[\w.+!-]+$)").is_in(package))
      throw std::invalid_argument(fmt::format("'{}' is no package with a version", package));
  }
  return environment;
}

template <typename Part>
Part from_lock_file(const fs::path& file, Part (*parse)(std::string_view)) {
  const auto refusal = [&](const std::string& problem) {
    return BadInput(error("lock-invalid", fmt::format("can't use {}: {}", file, problem)));
  };
  try {
    return parse(read_input(file, kLargestRecord));
  } catch (const std::invalid_argument& problem) {
    throw refusal(problem.what());
  } catch (const Json::exception& problem) {
    throw refusal(after(problem.what(), "] ").value_or("a value has the wrong type"));
  }
}

Lock parse_lock(std::string_view text) {
  const Json toml = parse_toml(text);
  check_spelling(toml, {"schema", "archs", "default-archs", "toolchain", "abi", "packages", "modules", "environment"});
  if (toml.value("schema", Json()) != Lock::kSchema)
    throw std::invalid_argument(fmt::format("its schema must be {} for this cuext", Lock::kSchema));
  for (const char* key : {"/archs", "/toolchain/nvcc", "/toolchain/host-compiler", "/abi"}) {
    if (!toml.contains(Json::json_pointer(key)))
      throw std::invalid_argument("it lacks " + replace_all(key + 1, "/", "."));
  }
  Lock lock;
  lock.archs = parse_archs(join(toml.at("archs"), ";"));
  lock.default_archs = toml.value("default-archs", false);
  toml.at("toolchain").get_to(lock.toolchain);
  toml.at("abi").get_to(lock.abi);
  const Json packages = toml.value("packages", Json::object());
  for (const auto& entry : packages.items()) lock.packages[entry.key()] = locked_packages(entry.key(), entry.value());
  const Json modules = toml.value("modules", Json::object());
  for (const auto& entry : modules.items()) {
    lock.modules[entry.key()] = {entry.value().at("sources"), {}, entry.value().at("provenance")};
  }
  return lock;
}

}  // namespace

std::string lock_text(const Lock& lock) {
  std::string text =
      fmt::format("# Written by cuext lock. Commit it, and build with --locked.\nschema = {}\narchs = {}\n",
                  Lock::kSchema, replace_all(to_text(arch_names(lock.archs)), ",", ", "));
  if (lock.default_archs) text += "default-archs = true\n";
  text += toml_table("toolchain", lock.toolchain) + toml_table("abi", lock.abi);
  for (const auto& [kind, manifest] : lock.packages) {
    text += toml_table("packages." + toml_key(kind), {{"source", manifest.source}, {"version", manifest.version}});
    text += fmt::format("list = {}\n", to_text(manifest.packages, 2));
  }
  for (const auto& [name, module] : lock.modules) {
    text += toml_table(fmt::format("modules.{}.sources", toml_key(name)), module.sources);
    text += toml_table(fmt::format("modules.{}.provenance", toml_key(name)), module.provenance);
  }
  return text;
}

std::string environment_text(const LockedEnvironment& environment) {
  return toml_table("environment", {{"python", environment.python}, {"torch-cuda", environment.torch_cuda}}) +
         fmt::format("indexes = {}\npackages = {}\nsources = {}\n", to_text(environment.indexes, 2),
                     to_text(environment.packages, 2), to_text(environment.sources, 2)) +
         toml_table("environment.submodules", environment.submodules);
}

std::optional<LockedEnvironment> read_locked_environment(const fs::path& file) {
  if (!is_present(file)) return std::nullopt;
  return from_lock_file(file, parse_environment);
}

Lock read_lock(const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    const fs::path file = folder / kLockName;
    if (!is_present(file)) continue;
    Lock lock = from_lock_file(file, parse_lock);
    lock.file = file;
    return lock;
  }
  throw BadInput(error("lock-invalid", fmt::format("--locked: there is no {} in {}", kLockName, folders.at(0))));
}

}  // namespace cuext
