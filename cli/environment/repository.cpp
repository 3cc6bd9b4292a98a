#include "cli/environment/repository.hpp"

#include <set>

#include "cli/environment/entry_scripts.hpp"
#include "cli/targets/missing_extensions.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/callers.hpp"
#include "probes/project/checkout.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// The top setup.py may install a vendored project itself, with its extensions.
bool is_packaged_by(const fs::path& root, const fs::path& folder) {
  const std::string script = replace_all(read_script(root / "setup.py"), "\"", "'");
  const std::string place = folder.lexically_relative(root).string();
  return contains(script, "package_dir") && contains(script, "'" + place + "'") && contains(script, "'" + place + "/");
}

std::vector<Target> extensions_under(const fs::path& folder) {
  try {
    return builds_extensions(folder) ? find_targets(folder) : std::vector<Target>{};
  } catch (const Stop&) {  // it has none, or not before its submodules are there
    return {};
  }
}

/// The name of its distribution, where the text of its build files gives it.
std::string declared_name(const fs::path& folder) {
  static const Pattern name(R"re(setup\s*\([^()]*?\bname\s*=\s*["']([\w.-]+)["'])re");
  const std::string in_script = join(name.groups(read_script(folder / "setup.py")), "");
  return normal_name(in_script.empty() ? read_build_system(folder).name : in_script);
}

std::vector<EmptySubmodule> submodules_to_fetch(const Repository& repository) {
  const fs::path& root = repository.request.root;
  const MissingExtensions missing = missing_extensions(root, repository.extensions);
  std::vector<EmptySubmodule> empty = empty_submodules(root);
  std::erase_if(empty, [&](const EmptySubmodule& each) {
    const auto is_it = [&](const EmptySubmodule& other) { return other.folder == each.folder; };
    return !is_within(each.folder, root) || repository.is_left_out(each.folder.filename()) ||
           std::any_of(missing.unrelated.begin(), missing.unrelated.end(), is_it) ||
           (each.is_opt_in && std::any_of(missing.unknown.begin(), missing.unknown.end(), is_it));
  });
  return empty;
}

/// The names of the distributions that the checkout holds. A freeze lists them, but on PyPI they are strangers'.
Strings own_names(const Repository& repository) {
  Strings names = {declared_name(repository.request.root)};
  for (const Target& target : repository.extensions) names.push_back(declared_name(target.folder));
  for (const Requirement& each : repository.declarations.wanted) {
    if (each.url.starts_with('/')) names.push_back(declared_name(each.url));
  }
  for (const EmptySubmodule& each : repository.submodules)
    names.push_back(normal_name(each.folder.filename().string()));
  std::erase(names, "");
  return names;
}

void add_undeclared(Repository& repository, const std::optional<UndeclaredImport>& import) {
  if (!import) return;
  for (UndeclaredImport& listed : repository.undeclared) {
    if (listed.module != import->module) continue;
    if (import->is_needed && !listed.is_needed) listed = *import;
    return;
  }
  repository.undeclared.push_back(*import);
}

void sort_out_declarations(Repository& repository) {
  const Strings own = own_names(repository);
  std::erase_if(repository.declarations.wanted, [&](const Requirement& each) {
    if (repository.is_left_out(likely_name(each))) return true;
    if (!each.url.empty())
      return is_url(each.url) && each.source != Requirement::Source::kDeclared && has(own, likely_name(each));
    if (has(own, each.name)) return true;
    const std::vector<KnownSource> sources = known_packages().sources_named(each.name);
    if (!sources.empty()) add_undeclared(repository, repository.look_up(sources[0].module, each.place));
    return !sources.empty();
  });
}

bool is_provided(const Repository& repository, const UndeclaredImport& import) {
  Strings names = known_packages().same_as(import.on_index.empty() ? import.sources.at(0).name : import.on_index);
  names.push_back(normal_name(import.module));
  for (const KnownSource& source : import.sources) names.push_back(source.name);
  const auto names_it = [&](const Requirement& each) { return has(names, likely_name(each)); };
  const auto will_hold_it = [&](const EmptySubmodule& each) {
    const std::string name = normal_name(each.folder.filename().string());
    return has(names, name) || (import.on_index.empty() && contains(name, normal_name(import.module)));
  };
  const auto builds_it = [&](const Target& each) {
    return import.on_index.empty() && seems_to_provide(each.folder, import.module);
  };
  return std::ranges::any_of(repository.declarations.wanted, names_it) ||
         std::ranges::any_of(repository.submodules, will_hold_it) ||
         std::ranges::any_of(repository.extensions, builds_it);
}

void add_plugins(ScriptImports& script) {
  for (const KnownPlugin& plugin : known_packages().plugins) {
    for (const std::string& file : script.files) {
      const std::string text = read_script(file);
      const size_t at = text.find(plugin.text);
      if (at == std::string::npos || !has(imported_names({file}), plugin.of)) continue;
      const int line = static_cast<int>(std::ranges::count(text.substr(0, at), '\n')) + 1;
      script.imports.push_back({plugin.module, file, line, Import::Need::kLater, {}});
    }
  }
}

void find_undeclared(Repository& repository) {
  for (size_t i = 0; i < repository.scripts.size(); ++i) {
    const bool is_main = i < repository.main_scripts;
    add_plugins(repository.scripts[i]);
    for (const Import& each : repository.scripts[i].imports) {
      const std::string module = known_packages().listed_part(each.module);
      const bool at_start = each.need == Import::Need::kAtStart;
      if (module.empty() || !each.holder.empty() || each.need == Import::Need::kOptional || (!is_main && !at_start))
        continue;
      std::optional<UndeclaredImport> import =
          repository.look_up(module, place_of(each.file, each.line, repository.request.root));
      if (!import || import->on_index == "torch" || is_provided(repository, *import)) continue;
      import->is_needed =
          (is_main && at_start) || (!import->on_index.empty() && !known_packages().is_extension(module) &&
                                    !has(known_packages().large, import->on_index));
      add_undeclared(repository, import);
    }
  }
}

}  // namespace

std::string UndeclaredImport::shown() const {
  if (!on_index.empty()) return on_index;
  return sources.size() == 1 ? sources[0].url
                             : fmt::format("the one of {} forks of {} that fits the calls", sources.size(), module);
}

bool seems_to_provide(const fs::path& folder, const std::string& module) {
  for (const char* top : {"", "src", "python"}) {
    if (is_file(folder / top / module / "__init__.py")) return true;
  }
  const std::string script = replace_all(read_script(folder / "setup.py"), "\"", "'");
  return contains(script, "'" + module + "'") || contains(script, "'" + module + ".");
}

std::optional<Target> own_extension(const fs::path& folder) {
  if (project_files(folder, {".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx"}).empty()) return std::nullopt;
  for (const Target& target : extensions_under(folder)) {
    if (target.folder == folder && target.jit_scripts.empty()) return target;
  }
  return std::nullopt;
}

Repository::Repository(const RepositoryRequest& asked, const Pip& pip)
    : request(asked),
      instructions(read_instructions(asked.root)),
      declarations(read_declarations(asked.root, instructions, pip, asked.as_pinned)),
      files(python_files(asked.root)),
      main_scripts(std::max<size_t>(asked.scripts.size(), 1)),
      extensions(extensions_under(asked.root)) {
  const fs::path& root = request.root;
  scripts = scan_imports(root, files, asked.scripts.empty() ? entry_scripts(root, instructions) : asked.scripts,
                         pip.python());
  // A top setup.py with extensions hides the others from `build`, but the scripts may need them too.
  for (const fs::path folder : stands_alone(root) ? extension_folders(root) : Strings{}) {
    if (uses(folder) && !is_packaged_by(root, folder)) extensions.push_back({folder, folder, root});
  }
  submodules = submodules_to_fetch(*this);
  std::erase_if(extensions, [&](const Target& each) {
    return is_left_out(each.folder.filename()) || is_left_out(declared_name(each.folder));
  });
  sort_out_declarations(*this);
  find_undeclared(*this);
}

std::optional<UndeclaredImport> Repository::look_up(const std::string& module, const std::string& place) const {
  const KnownPackages& known = known_packages();
  UndeclaredImport import{module, place, known.on_index.contains(module) ? known.on_index.at(module) : "", {}};
  if (import.on_index.empty()) import.sources = candidate_sources(module, request.root, instructions, declarations);
  if (is_left_out(module) || is_left_out(import.on_index.empty() ? import.sources.at(0).name : import.on_index))
    return std::nullopt;
  return import;
}

bool Repository::is_main(const fs::path& script) const {
  const auto found = std::ranges::find(scripts, script, &ScriptImports::script);
  return found != scripts.end() && static_cast<size_t>(found - scripts.begin()) < main_scripts;
}

bool Repository::uses(const fs::path& folder) const {
  std::set<std::string> names;
  for (const ScriptImports& script : scripts) {
    const auto is_inside = [&](const std::string& path) { return is_within(path, folder); };
    if (std::ranges::any_of(script.files, is_inside) || std::ranges::any_of(script.absent, is_inside)) return true;
    for (const Import& each : script.imports) names.insert(each.top_name());
  }
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !known_packages().on_index.contains(name) ? seems_to_provide(folder, name)
                                                     : is_file(folder / name / "__init__.py");
  });
}

bool Repository::needs_in_place(const Target& target) const {
  if (!target.jit_scripts.empty() || !is_within(target.folder, request.root)) return false;
  const std::string setup = read_script(target.folder / target.script());
  std::vector<fs::path> only_if_installed;  // packages that the scripts find in no other way
  for (const ScriptImports& script : scripts) {
    for (const Import& each : script.imports) {
      if (is_within(each.holder, target.folder)) only_if_installed.push_back(each.holder / each.top_name());
    }
  }
  const auto is_its_module = [&](const fs::path& path) {
    return is_within(path, target.folder) && contains(setup, path.filename().string()) &&
           std::ranges::none_of(only_if_installed, [&](const fs::path& package) { return is_within(path, package); });
  };
  return target.folder == request.root || std::ranges::any_of(scripts, [&](const ScriptImports& script) {
           return std::ranges::any_of(script.absent, is_its_module);
         });
}

}  // namespace cuext
