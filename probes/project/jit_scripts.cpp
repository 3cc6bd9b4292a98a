#include "probes/project/jit_scripts.hpp"

#include <utility>

#include <set>

#include <algorithm>

#include "probes/platform/files.hpp"
#include "probes/project/checkout.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// The top-level functions of a file that take arguments and call load().
Strings wrappers_in(const fs::path& file) {
  static const Pattern function(R"(^def\s+(\w+)\s*\(\s*(\)?))");
  static const Pattern load(R"(^\s.*(^|[^\w.]|extension\.)load\()");
  Strings names;
  std::string open;
  for (const std::string& line : split(read_script(file), "\r\n")) {
    if (const Strings found = function.groups(line); !found.empty()) {
      open = found[1].empty() ? found[0] : "";
    } else if (!open.empty() && load.is_in(line)) {
      names.push_back(std::exchange(open, {}));
    } else if (!contains(" \t#)", line.substr(0, 1))) {
      open.clear();
    }
  }
  return names;
}

bool calls_wrapper(const std::string& text, const fs::path& wrapper, const Strings& names) {
  static const Pattern source(R"(\.(cu|cpp|cc)["'])");
  const fs::path module = wrapper.stem() == "__init__" ? wrapper.parent_path().filename() : wrapper.stem();
  const auto is_called = [&](const std::string& name) { return contains(text, name + "("); };
  return std::any_of(names.begin(), names.end(), is_called) && contains(text, module.string()) && source.is_in(text);
}

/// True if `caller` more likely means another of `files` that has the wrapper's name.
bool has_nearer_namesake(const fs::path& caller, const fs::path& wrapper, const Strings& files) {
  const auto shared = [&](const fs::path& file) {
    return std::distance(caller.begin(), std::mismatch(caller.begin(), caller.end(), file.begin(), file.end()).first);
  };
  return wrapper.stem() != "__init__" && std::any_of(files.begin(), files.end(), [&](const fs::path& file) {
           return file != caller && file.filename() == wrapper.filename() && shared(file) > shared(wrapper);
         });
}

/// Those of the packages that `folder` is a part of.
Strings python_files_above(fs::path folder) {
  Strings files;
  while (is_file((folder = folder.parent_path()) / "__init__.py") && folder.has_relative_path()) {
    for (const fs::path& file : list_folder(folder)) {
      if (file.extension() == ".py") files.push_back(file);
    }
  }
  return files;
}

}  // namespace

// Goes by the imports, since "load(" alone is far more often that of torch, json or NumPy.
bool calls_jit(const fs::path& file) {
  const std::string text = read_script(file);
  if (file.filename() == "setup.py" || !contains(text, "cpp_extension")) return false;
  Strings calls = {"cpp_extension.load("};
  for (const std::string& alias :
       words_after(replace_all(replace_all(text, "\r", " "), "\n", " "), "cpp_extension as ")) {
    calls.push_back(alias + ".load(");
  }
  if (std::any_of(calls.begin(), calls.end(), [&](const std::string& call) { return contains(text, call); }))
    return true;
  const std::string marker = "cpp_extension import ";
  for (size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + 1)) {
    const size_t start = at + marker.size();
    const size_t end = text.find(text[start] == '(' ? ')' : '\n', start);
    if (has(split(text.substr(start, end - start), "(, \t\r\n"), "load")) return true;
  }
  return false;
}

std::map<fs::path, Strings> jit_scripts_under(const fs::path& folder) {
  const Strings with_setup = extension_folders(folder);
  Strings files = project_files(folder, {".py"});
  std::erase_if(files, [&](const fs::path& file) {
    const auto owns = [&](const fs::path& project) { return is_within(file, project); };
    return file.filename() == "setup.py" || std::any_of(with_setup.begin(), with_setup.end(), owns);
  });
  Strings loaders = python_files_above(folder);
  append(loaders, files);
  std::erase_if(loaders, [](const fs::path& file) { return !calls_jit(file); });

  std::set<fs::path> found;
  for (const std::string& loader : loaders) {
    const Strings names = wrappers_in(loader);
    bool has_callers = false;
    for (const std::string& file : names.empty() ? Strings{} : files) {
      if (file == loader || !calls_wrapper(read_script(file), loader, names)) continue;
      if (has_nearer_namesake(file, loader, files)) continue;
      found.insert(file);
      has_callers = true;
    }
    if (!has_callers && has(files, loader)) found.insert(loader);
  }
  std::map<fs::path, Strings> scripts;
  for (const fs::path& file : found) scripts[file.parent_path()].push_back(file.filename());
  return scripts;
}

}  // namespace cuext
