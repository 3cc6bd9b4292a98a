#include "cli/package/editable.hpp"

#include <set>

#include "cli/package/install.hpp"
#include "cli/package/metadata.hpp"
#include "cli/package/source_map.hpp"
#include "probes/installed/copies.hpp"
#include "probes/platform/files.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/embedded.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/url_path.hpp"

namespace cuext {
namespace {

/// The files that lead Python to the project's own.
std::map<std::string, std::string> pointers_to(const fs::path& project, const Tree& tree) {
  const SourceMap map(tree, project);
  std::set<std::string> roots;
  Json renamed = Json::object();  // packages whose folders do not follow from their names
  for (const auto& entry : tree.receipt.files) {
    if (!tree.is_code(entry.first)) continue;
    fs::path name;
    for (const fs::path& part : fs::path(entry.first)) {
      const bool is_top = name.empty();
      const fs::path place = map.place(name /= part);
      if (place.filename() == part && (is_top || place.parent_path() == map.place(name.parent_path()))) {
        if (is_top) roots.insert(place.parent_path());
      } else if (name != entry.first) {
        renamed[replace_all(name.string(), "/", ".")] = place;
      }
    }
  }
  const std::string stem = "__editable___" + wheel_spelling(tree.receipt.name);
  std::map<std::string, std::string> files;
  for (const std::string& root : roots) {
    if (root.find_first_of("\r\n") != std::string::npos || root != trim(root)) {
      throw Stop(error("install-failed", fmt::format("Python's .pth files can't name the folder '{}'", root))
                     .with_fix("Rename it, so that its path has no line break and no space at its end."));
    }
    files[stem + ".pth"] += root + "\n";
  }
  if (renamed.empty()) return files;
  files[stem + ".pth"] += fmt::format("import {}_finder\n", stem);
  files[stem + "_finder.py"] = embedded_file("python/cuext_editable_finder.py");
  files[stem + "_finder.json"] = to_text(renamed);
  return files;
}

}  // namespace

fs::path editable_source(const std::string& name, const Python& python) {
  for (const auto& [entry, source] : editable_installs(python)) {
    const std::string stem = fs::path(entry).stem();
    const std::string own = entry.extension() == ".dist-info" ? stem.substr(0, stem.find('-')) : stem;
    if (wheel_spelling(own) == wheel_spelling(name)) return source;
  }
  return {};
}

void install_editable(const Tree& tree, const Python& python) {
  const fs::path project = project_of(tree).value();
  const TempFolder scratch = make_scratch();
  Tree light{scratch.path(), tree.stem, {}, tree.receipt};
  std::erase_if(light.receipt.files, [&](const auto& file) { return tree.is_code(file.first); });
  for (const auto& file : light.receipt.files) replace_with_copy(tree.root / file.first, light.root / file.first);
  for (const auto& [file, text] : pointers_to(project, tree)) {
    write_file(light.root / file, text);
    light.receipt.files[file] = sha256(text);
  }
  set_source(light, tree.receipt.source);
  // An installer records the wheel that it was given. This is how PEP 610 tells the others of an editable install.
  const Json origin = {{"url", "file://" + as_url(project.string())}, {"dir_info", {{"editable", true}}}};
  refresh_file(install(light, python) / light.dist_info() / "direct_url.json", to_text(origin));
}

}  // namespace cuext
