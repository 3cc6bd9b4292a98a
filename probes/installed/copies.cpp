#include "probes/installed/copies.hpp"

#include <array>
#include <charconv>

#include "probes/installed/modules.hpp"
#include "probes/platform/files.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/url_path.hpp"

namespace cuext {
namespace {

std::string text_member(const Json& json, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return json.is_object() && json.contains(place) ? read_as<std::string>(json.at(place)).value_or("") : "";
}

void read_metadata(const fs::path& dist_info, Copy& copy) {
  copy.distribution = replace_all(dist_info.stem().string(), "-", " ");
  copy.installer = trim(read_file(dist_info / "INSTALLER").value_or(""));
  copy.source = source_in(dist_info);
  for (const std::string& line : split(read_file(dist_info / "METADATA").value_or(""), "\r\n")) {
    const std::optional<std::string> pin = after(replace_all(replace_all(line, " ", ""), "(", ""), "Dist:torch==");
    if (pin && !contains(*pin, ";")) copy.torch_pin = replace_all(*pin, ")", "");
  }
}

std::vector<fs::path> dist_infos(const fs::path& folder) {
  std::vector<fs::path> found = list_folder(folder);
  std::erase_if(found, [](const fs::path& entry) { return entry.extension() != ".dist-info"; });
  return found;
}

/// The "sha256=HASH,SIZE" of a file that the distribution lists.
std::optional<std::string> record_of(const fs::path& dist_info, const std::string& file) {
  return after("\n" + read_file(dist_info / "RECORD").value_or(""), "\n" + file + ",");
}

/// Two distributions can list one file. The later install has overwritten the other's.
std::map<std::string, fs::path> owners_of_files(const fs::path& root, const std::string& extension) {
  std::map<std::string, fs::path> owners;
  const std::string ending = extension + ",";
  for (const fs::path& dist_info : dist_infos(root)) {
    const std::string record = read_file(dist_info / "RECORD").value_or("");
    for (size_t at = record.find(ending); at != std::string::npos; at = record.find(ending, at + 1)) {
      const size_t start = record.rfind('\n', at) + 1;
      fs::path& owner = owners[record.substr(start, at + extension.size() - start)];
      if (owner.empty() || fs::last_write_time(dist_info / "RECORD") > fs::last_write_time(owner / "RECORD")) {
        owner = dist_info;
      }
    }
  }
  return owners;
}

bool is_egg_link(const fs::path& entry) { return entry.extension() == ".egg-link"; }  // from setup.py develop

}  // namespace

std::vector<std::pair<fs::path, std::string>> editable_installs(const Python& python) {
  std::vector<std::pair<fs::path, std::string>> found;
  for (const std::string& folder : python.path) {
    for (const fs::path& entry : list_folder(folder)) {
      if (is_egg_link(entry)) {
        found.emplace_back(entry, split(read_file(entry).value_or("") + "\n?", "\r\n")[0]);
      } else if (contains(read_file(entry / "direct_url.json").value_or(""), "\"editable\"")) {
        found.emplace_back(entry, source_in(entry));
      }
    }
  }
  return found;
}

/// From direct_url.json, which installers write for all but packages from an index.
std::string source_in(const fs::path& dist_info) {
  const Json direct = read_json(dist_info / "direct_url.json");
  std::string url = text_member(direct, "/url");
  const std::string subfolder = text_member(direct, "/subdirectory");
  const std::string commit = text_member(direct, "/vcs_info/commit_id");
  if (!commit.empty()) url = fmt::format("{}+{}@{}", text_member(direct, "/vcs_info/vcs"), url, commit);
  if (!url.starts_with("file://")) return url + (subfolder.empty() ? "" : "#subdirectory=" + subfolder);
  return unquote_url(url.substr(7)) + (subfolder.empty() ? "" : "/" + subfolder);
}

fs::path CopyTracer::owner_of(const fs::path& root, const fs::path& file) {
  const auto [owners, is_new] = owners_.try_emplace({root, file.extension()});
  if (is_new) owners->second = owners_of_files(root, file.extension());
  return owners->second[file];
}

bool CopyTracer::trace_editable(Copy& copy) {
  if (!editables_) editables_ = editable_installs(python_);
  for (const auto& [entry, source] : *editables_) {
    if (!source.starts_with('/') || !is_within(real_path(copy.file), real_path(source))) continue;
    if (source.size() <= copy.source.size()) continue;  // one project may lie in another's folder
    if (!is_egg_link(entry)) read_metadata(entry, copy);
    copy.source = source;
  }
  return !copy.source.empty();
}

const std::vector<FoundReceipt>& CopyTracer::receipts_in(const fs::path& root) {
  const auto [receipts, is_new] = receipts_.try_emplace(root);
  if (is_new) receipts->second = find_receipts({root});
  return receipts->second;
}

/// Its receipt is in the project, which need not be the folder that it is imported from.
void CopyTracer::trace_in_place(Copy& copy) {
  const fs::path file = real_path(copy.file);
  std::vector<fs::path> projects(folders_.begin(), folders_.end());
  for (fs::path folder = file; folder.has_relative_path();) projects.push_back(folder = folder.parent_path());
  for (const fs::path& project : projects) {
    for (const FoundReceipt& found : receipts_in(project)) {
      for (const auto& [module, name] : found.receipt.in_place) {
        if (fs::is_symlink(found.file.parent_path()) || real_path(project / name) != file) continue;
        if (copy.kind == Copy::Kind::kOnPath) copy.kind = Copy::Kind::kInPlace;
        copy.installer = "cuext";
        copy.source = copy.built_in = project;
        if (found.receipt.files.contains(name)) copy.written_hash = found.receipt.files.at(name);
        return;
      }
    }
  }
}

std::string Copy::kind_name() const {
  constexpr std::array kNames = {"installed", "editable", "in place", "on the path", "JIT cache"};
  return kNames.at(static_cast<size_t>(kind));
}

Copy CopyTracer::trace(const fs::path& file, const std::string& module) {
  Copy copy{file};
  const fs::path root = import_root(file, module);
  const auto holds_it = [&](const std::string& folder) { return is_within(real_path(root), real_path(folder)); };
  const std::string name = root.filename();
  if (std::any_of(python_.install_dirs.begin(), python_.install_dirs.end(), holds_it) || name == "site-packages" ||
      name == "dist-packages" || root.extension() == ".egg") {
    copy.kind = Copy::Kind::kInstalled;
  } else if (trace_editable(copy)) {
    copy.kind = Copy::Kind::kEditable;
  } else if (std::any_of(folders_.begin(), folders_.end(),
                         [&](const std::string& each) { return same_file(each, root); })) {
    copy.kind = Copy::Kind::kInPlace;
  }
  if (root.extension() == ".egg") copy.distribution = name;  // from setup.py install
  const std::string relative = file.lexically_relative(root);
  const fs::path owner = copy.kind == Copy::Kind::kEditable ? fs::path() : owner_of(root, relative);
  if (!owner.empty()) read_metadata(owner, copy);
  const Strings recorded = owner.empty() ? Strings{} : split(record_of(owner, relative).value_or(""), ",");
  if (recorded.size() == 2 && copy.installer != "conda") {  // which patches paths into binaries
    copy.written_hash = hex_of_base64(after(recorded[0], "sha256=").value_or(""));
    copy.written_size = parse_number(recorded[1]);
  }
  for (const FoundReceipt& found : receipts_in(root)) {
    if (!found.receipt.files.contains(relative) || (!owner.empty() && found.file.parent_path() != owner)) continue;
    copy.installer = "cuext";
    const bool is_dropped = !found.receipt.origin.empty() && !is_folder(found.receipt.source);
    copy.source = is_dropped ? found.receipt.origin : found.receipt.source;
    copy.written_hash = found.receipt.files.at(relative);
  }
  if (copy.kind != Copy::Kind::kInstalled) trace_in_place(copy);
  return copy;
}

std::vector<Strings> names_installed_together(const Python& python) {
  std::vector<Strings> groups;
  for (const std::string& folder : python.path) {
    for (const fs::path& entry : list_folder(folder)) {
      if (!entry.extension().string().ends_with("-info") && entry.filename() != "EGG-INFO") continue;
      Strings names = split(read_file(entry / "top_level.txt").value_or(""), " \r\n");
      std::erase_if(names, [](const std::string& name) { return name.find_first_of("./") != std::string::npos; });
      if (names.size() > 1) groups.push_back(std::move(names));
    }
  }
  return groups;
}

}  // namespace cuext
