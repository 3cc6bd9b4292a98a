#include "probes/project/recipe_cache.hpp"

#include <thread>

#include "probes/installed/receipt.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/embedded.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

// Python, the loader, setuptools and torch read these before setup.py starts, or in C.
const Strings kVariablesReadEarly = {"PYTHON*",   "_PYTHON*", "LD_*",   "SETUPTOOLS_*", "DISTUTILS_*", "TORCH_*",
                                     "PYTORCH_*", "CUDA*",    "CUDNN*", "ROCM*",        "HIP*",        "SYCL*",
                                     "OMP_*",     "MKL_*",    "NPY_*",  "LANG",         "LC_*"};

struct Remembered {
  Recipe recipe;
  Dependencies dependencies;
  Strings imports;
  std::string modules;  // the importable_entries() of those
  std::string project;  // its folder, if the recipe spells that out; else a second checkout shares the recipe
  std::string name;     // of its folder, if setup.py may have gone by that
};
CUEXT_JSON(Remembered, recipe, dependencies, imports, modules, project, name)

/// A hash of what Python's path offers under these names.
std::string importable_entries(const Strings& names, const Python& python) {
  Key key;
  for (const std::string& folder : python.path) {
    for (const fs::path& entry : list_folder(folder)) {
      const std::string name = entry.filename();
      if (has(names, name.substr(0, name.find('.')))) key.add("entry", entry.string());
    }
  }
  return key.hex();
}

bool spells_out(const Recipe& recipe, const std::string& path) {
  const std::string quoted = to_text(path);
  return contains(to_text(recipe.extensions), quoted.substr(1, quoted.size() - 2));
}

/// False for a log or the like, which the compilers have no way to reach.
bool may_be_compiled(const fs::path& file, const Recipe& recipe) {
  const auto reaches = [&](const Extension& extension) {
    const Strings& folders = extension.cxx.include_dirs;
    return std::any_of(folders.begin(), folders.end(), [&](const fs::path& each) { return is_within(file, each); });
  };
  return spells_out(recipe, file.parent_path()) ||
         std::any_of(recipe.extensions.begin(), recipe.extensions.end(), reaches);
}

}  // namespace

std::string recipe_key(const SetupContext& context) {
  const auto& [stage, python, request] = context;
  Key key;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with("python/")) key.add(file.name, file.content);
  }
  key.add("torch", torch_identity(python)).add("capability", std::to_string(request.capability));
  key.add("gpus", request.gpus).add("cores", std::to_string(std::thread::hardware_concurrency()));
  key.add("system", Strings{processor_name(), kernel_release(), glibc_version()});
  for (const auto& [name, value] : request.env) {
    if (name != "PATH") key.add(name, value.value_or(""));
  }
  for (const std::string& entry : whole_environment()) {
    const std::string name = entry.substr(0, entry.find('='));
    const bool is_covered = name == "PYTHONPATH" || request.env.contains(name);
    if (!is_covered && matches_any(kVariablesReadEarly, name)) key.add("variable", entry);
  }
  for (const std::string& folder : python.path) {
    for (const fs::path& entry : list_folder(folder)) {
      // Installing the result must not make its own recipe stale.
      if (entry.extension() == ".dist-info" && !is_file(entry / kReceiptName)) key.add("package", entry.string());
    }
  }
  key.add("arguments", to_text(request.arguments)).add("packages", request.package_folders);
  key.add("repairs", request.repairs ? "yes" : "no").add("build system", to_text(read_build_system(stage.project)));
  return key.add("listing", stage.names()).add("script", request.script).add("scripts", request.jit_scripts).hex();
}

std::optional<Recipe> recall_recipe(const std::string& key, const SetupContext& context) {
  for (const Json& json : recall("recipes", key)) {
    const std::optional<Remembered> entry = read_as<Remembered>(json);
    if (!entry || (!entry->project.empty() && entry->project != context.stage.original)) continue;
    if (!entry->name.empty() && entry->name != context.stage.project.filename()) continue;
    if (!entry->dependencies.first_change(context.stage.project, context.request.env).empty()) continue;
    if (entry->modules != importable_entries(entry->imports, context.python)) continue;
    const FileHashes& payload = entry->recipe.payload;
    if (std::all_of(payload.begin(), payload.end(), [](const auto& file) { return find_blob(file.second); })) {
      return entry->recipe;
    }
  }
  return std::nullopt;
}

void remember_recipe(const std::string& key, const SetupContext& context, const Recipe& recipe,
                     const SetupInputs& inputs) {
  const Stage& stage = context.stage;
  Remembered entry{recipe, {}, inputs.imports, importable_entries(inputs.imports, context.python), "", ""};
  if (spells_out(recipe, stage.original)) entry.project = stage.original;
  if (inputs.uses_folder_name) entry.name = stage.project.filename();
  Dependencies& dependencies = entry.dependencies;
  for (const std::string& file : inputs.files) dependencies.contents[file] = sha256_file(stage.project / file);
  for (const std::string& file : inputs.outside) dependencies.stamps[file] = file_stamp(file);
  for (const std::string& file : inputs.outside_written) {
    if (may_be_compiled(file, recipe)) dependencies.contents[file] = sha256_file(file);
  }
  dependencies.kinds = inputs.kinds;
  dependencies.listings = inputs.listings;
  for (const std::string& name : inputs.variables)
    dependencies.variables[name] = variable_hash(name, context.request.env);
  remember_among("recipes", key, entry);
}

}  // namespace cuext
