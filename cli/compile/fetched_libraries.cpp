#include "cli/compile/fetched_libraries.hpp"

#include <tuple>

#include "cli/compile/flag_files.hpp"
#include "cli/compile/gcc.hpp"
#include "cli/compile/link_inputs.hpp"
#include "cli/compile/nvcc.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/source/source_uses.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/safe_symlink.hpp"

namespace cuext {
namespace {

std::string compiler_answer(const Strings& argv) { return run({.argv = argv, .env = {{"LC_ALL", "C"}}}).output; }

/// Where it looks with no flag. Nothing if it does not say.
const std::optional<gcc::SearchPath>& default_search_path(const fs::path& compiler) {
  static std::map<fs::path, std::optional<gcc::SearchPath>> known;
  if (!known.contains(compiler)) {
    Strings argv = {compiler, gcc::kListSearchPath};
    append(argv, gcc::as_cxx());
    argv.emplace_back(kNullDevice);
    append(argv, gcc::preprocess_to(kNullDevice));
    known[compiler] = gcc::parse_search_path(compiler_answer(argv));
  }
  return known.at(compiler);
}

struct DirectIncludes {
  std::map<std::string, std::string> own;  // each as it was found, by its real path
  Strings outside;                         // the headers of well-known libraries that the project does not hold
};

DirectIncludes direct_includes(const fs::path& file, const CompileJob& job, IncludeKinds kinds) {
  DirectIncludes includes;
  for (const auto& [header, use] : find_uses(read_file(file).value_or("")).includes) {
    if (use.conditional && kinds == IncludeKinds::kCertain) continue;
    fs::path found = file.parent_path() / header;
    for (size_t i = 0; i < job.scanned_dirs.size() && !is_file(found); ++i)
      found = job.project / job.scanned_dirs[i] / header;
    const bool is_known = library_with_header(header) != nullptr;
    if (is_known && !is_file(found)) includes.outside.push_back(header);
    if (!is_known && is_file(found)) includes.own[real_path(found)] = found;
  }
  return includes;
}

/// The sources of a module share most of their headers, so each of those is read once.
std::set<std::string> outside_includes(const CompileJob& job, IncludeKinds kinds) {
  static std::map<std::tuple<fs::path, Strings, IncludeKinds>, std::map<std::string, DirectIncludes>> known;
  std::map<std::string, DirectIncludes>& files = known[{job.project, job.scanned_dirs, kinds}];
  std::set<std::string> outside;
  std::set<std::string> seen;
  for (Strings pending = {job.project / job.source}; !pending.empty();) {
    const std::string file = std::move(pending.back());
    pending.pop_back();
    if (!files.contains(file)) files[file] = direct_includes(file, job, kinds);
    const DirectIncludes& includes = files.at(file);
    outside.insert(includes.outside.begin(), includes.outside.end());
    for (const auto& [real, found] : includes.own) {
      if (seen.insert(real).second) pending.push_back(found);
    }
  }
  return outside;
}

}  // namespace

LackedLibraries lacked_headers(const CompileJob& job, IncludeKinds kinds) {
  LackedLibraries lacked;
  for (const std::string& header : outside_includes(job, kinds)) {
    const FlagFiles flags = read_flag_files(job.flags, job.project);
    const auto& defaults = default_search_path(job.is_cuda() ? job.host_compiler : job.compiler);
    if (!defaults || !flags.values("--sysroot").empty()) return {};
    Strings folders = job.include_dirs;
    for (const char* option : {"-I", "-iquote", "-isystem", "-idirafter", "--include-path", "--system-include"}) {
      for (const std::string& value : flags.values(option)) append(folders, split(value, job.is_cuda() ? "," : ""));
    }
    append(folders, defaults->folders);
    for (std::string& folder : folders) folder = job.project / folder;
    if (!any_holds(folders, header))
      lacked.push_back({library_with_header(header), LackedLibrary::Part::kHeader, header});
  }
  return lacked;
}

LackedLibraries lacked_link_libraries(const fs::path& linker, const Strings& flags, const fs::path& project) {
  const FlagFiles named = read_flag_files(flags, project);
  Strings names = named.values("-l");
  std::erase_if(names, [](const std::string& name) { return library_linked_as(name) == nullptr; });
  if (names.empty()) return {};
  Strings folders = named.values("-L");
  append(folders, gcc::parse_library_folders(compiler_answer({linker, gcc::kListLibraryFolders})));
  append(folders, local_library_folders());
  std::erase_if(folders, [](const std::string& folder) { return fetched_library_at(folder).has_value(); });
  FileSearch search(project);
  LackedLibraries lacked;
  for (const std::string& name : names) {
    if (!find_library(name, folders, search))
      lacked.push_back({library_linked_as(name), LackedLibrary::Part::kLinkLibrary, name});
  }
  return lacked;
}

bool add_fetched_headers(Strings& flags, bool is_cuda, const Fetched& library) {
  const fs::path folder = safe_symlink(library.folder / "include", plain_folder("shims") / "links");
  const std::string plain = gcc::kLastIncludeFolder + folder.string();
  const std::string flag = is_cuda ? nvcc::for_host(plain) : plain;
  if (has(flags, flag)) return false;
  // Those of several libraries are kept sorted, so that the command is the same in whatever order they came.
  const std::string start = flag.substr(0, flag.find('/'));
  auto place = flags.end();
  while (place != flags.begin() && std::prev(place)->starts_with(start) && *std::prev(place) > flag) --place;
  flags.insert(place, flag);
  return true;
}

void link_fetched_libraries(const fs::path& linker, Strings& flags, const fs::path& project) {
  for (const LackedLibrary& lacked : lacked_link_libraries(linker, flags, project)) {
    const std::optional<Fetched> fetched = find_fetched(*lacked.library);
    FileSearch search(project);
    if (const auto file = fetched ? find_library(lacked.name, {fetched->folder / "lib"}, search) : std::nullopt)
      std::replace(flags.begin(), flags.end(), gcc::library(lacked.name), *file);
  }
  for (const fs::path file : Strings(flags)) {
    const std::optional<Fetched> fetched = is_library_name(file) ? fetched_library_at(file) : std::nullopt;
    if (!fetched || has(flags, (fetched->folder / "lib").string())) continue;
    append(flags, gcc::absolute_rpath(fetched->folder / "lib"));
    // Unlike conda's, Debian's libraries don't look for others in their own folder.
    if (fetched->manifest.source == "apt") flags.emplace_back(gcc::kInheritedRpath);
  }
}

}  // namespace cuext
