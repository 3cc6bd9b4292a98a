#include "probes/project/pyproject.hpp"

#include "probes/platform/files.hpp"
#include "probes/project/checkout.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

bool is_setuptools(const std::string& backend) {
  return backend == "setuptools.build_meta" || backend == "setuptools.build_meta:__legacy__";
}

/// Backends for pure Python compile only through these.
bool configures_hooks(const std::string& text, const fs::path& folder) {
  static const Pattern hooks(
      R"((?m)ext[-_]modules|cmdclass|\.hooks[.\]]|^\[tool\.poetry\.build\]|^\s*build\s*=\s*["'].*\.py)");
  return hooks.is_in(text) || is_file(folder / "pdm_build.py");
}

bool has_native_project(const fs::path& folder) {
  return is_file(folder / "CMakeLists.txt") || is_file(folder / "meson.build");
}

/// The only script in the folder that builds a torch extension as a setup.py would.
std::string other_setup_script(const fs::path& folder) {
  Strings names;
  for (const fs::path& file : list_folder(folder)) {
    if (file.extension() != ".py" || !is_named_like_setup(file)) continue;
    const std::string text = read_script(file);
    if (contains(text, "cpp_extension") && contains(text, "ext_modules") && contains(text, "setup("))
      names.push_back(file.filename());
  }
  return names.size() == 1 ? names[0] : "";
}

bool is_for_pure_python(const std::string& backend) {
  static const Pattern usual(R"(^($|(hatchling|flit_core|flit|poetry|pdm|uv_build)\b))");
  return usual.is_in(backend);
}

}  // namespace

BuildSystem read_build_system(const fs::path& folder) {
  const fs::path file = folder / "pyproject.toml";
  BuildSystem system;
  if (!is_present(file)) return system;
  try {
    const std::string text = read_input(file, kLargestConfig);
    const Json all = parse_toml(text);
    const Json table = all.value("build-system", Json::object());
    system.backend = table.value("build-backend", "");
    system.backend_path = table.value("backend-path", Strings{});
    system.requirements = table.value("requires", Strings{});
    system.name = all.value("project", Json::object()).value("name", "");
    system.has_hooks = configures_hooks(text, folder);
  } catch (const std::invalid_argument& problem) {
    system.problem = problem.what();
  } catch (const Json::exception&) {
    system.problem = "a key of [build-system], or the project's name, has the wrong type";
  }
  if (is_setuptools(system.backend) && system.backend_path.empty()) system.backend.clear();
  return system;
}

bool uses_backend(const fs::path& folder) {
  const BuildSystem system = read_build_system(folder);
  if (system.backend.empty()) return false;
  if (is_for_pure_python(system.backend) && !other_setup_script(folder).empty()) return false;
  if (!is_file(folder / "setup.py") || !system.backend_path.empty()) return true;
  const std::string setup = read_script(folder / "setup.py");
  return !contains(setup, "ext_modules") && !contains(setup, "cpp_extension");
}

bool has_native_backend(const fs::path& folder) {
  const BuildSystem system = read_build_system(folder);
  return uses_backend(folder) && !is_for_pure_python(system.backend) &&
         (has_native_project(folder) || !system.backend_path.empty());
}

bool is_named_like_setup(const fs::path& file) {
  const std::string name = file.filename();
  return name == "pyproject.toml" || contains(name, "setup") || name.starts_with("build") ||
         name.starts_with("compile");
}

std::string build_file(const fs::path& folder) {
  if (is_file(folder / "setup.py") && !uses_backend(folder)) return "setup.py";
  const BuildSystem system = read_build_system(folder);
  const bool may_compile = system.has_hooks || !is_for_pure_python(system.backend) ||
                           (!system.problem.empty() && has_native_project(folder));
  const bool compiles = may_compile && !project_files(folder, {".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx"}).empty();
  return compiles ? "pyproject.toml" : other_setup_script(folder);
}

}  // namespace cuext
