#include "cli/toolchain/fetch_library.hpp"

#include "cli/findings/progress.hpp"
#include "cli/toolchain/fetch.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// A process has one copy of each of these, and a module must be linked against the one that it will get.
const Strings kCompilerRuntimes = {"libstdc++.*", "libgcc_s.*", "libgomp.*", "libatomic.*", "libitm.*", "libasan.*"};

/// The library's packages, and those that they depend on and this system lacks.
Strings unpack_debian_packages(const SystemLibrary& library, const Downloader& downloader, const fs::path& folder) {
  const fs::path apt = find_program("apt-get").value();
  const fs::path work = downloader.place("apt");
  fs::remove_all(work / "root");
  fs::create_directories(work / "lists/partial");
  progress(fmt::format("fetching {} from this system's package sources with {}", library.name, apt));
  Strings options = {"-o", fmt::format("Dir::Cache={}", work), "-o", "Debug::NoLocking=true"};
  const auto run_apt = [&](Strings words, const Strings& packages) {
    words.insert(words.begin(), apt);
    append(words, options);
    append(words, packages);
    return downloader.run_installer(words, {{"LC_ALL", "C"}}, library.name);
  };
  const auto download = [&] {
    Strings packages = library.apt;
    for (const std::string& line :
         split(run_apt({"install", "--simulate", "--no-install-recommends"}, packages), "\n")) {
      const Strings words = split(line, " ");
      const bool is_new = words.size() > 2 && words[0] == "Inst" && !words[2].starts_with('[');
      if (is_new && !has(packages, words[1])) packages.push_back(words[1]);
    }
    run_apt({"download"}, packages);
  };
  try {
    download();
  } catch (const Stop&) {  // an image has no lists of packages, or old ones
    append(options, {"-o", fmt::format("Dir::State::Lists={}", work / "lists")});
    run_apt({"update"}, {});
    download();
  }
  Strings unpacked;
  for (const fs::path& file : list_folder(work.parent_path())) {
    if (file.extension() != ".deb") continue;
    downloader.run_installer({find_program("dpkg-deb").value(), "--extract", file, work / "root"}, {}, library.name);
    unpacked.push_back(file.stem());
    fs::remove(file);
  }
  fs::rename(work / "root/usr", folder);
  if (is_folder(work / "root/lib"))
    fs::copy(work / "root/lib", folder / "lib", fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  return unpacked;
}

void link_unless_there(const fs::path& link, const fs::path& target) {
  if (!fs::exists(fs::symlink_status(link))) make_link(target.lexically_relative(link.parent_path()), link);
}

/// A development package links to files of its runtime package, which was not fetched if the system has it.
void repair_library_links(const fs::path& folder) {
  std::vector<fs::path> links;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder / "lib")) {
    if (entry.is_symlink() && is_library_name(entry.path())) links.push_back(entry.path());
  }
  for (const fs::path& link : links) {
    const fs::path target = fs::read_symlink(link);
    if (target.is_relative() && fs::exists(fs::symlink_status(link.parent_path() / target))) continue;
    const fs::path unpacked =
        folder / target.lexically_relative(is_within(target, kSystemPrefix) ? kSystemPrefix : "/");
    const fs::path installed = kSystemPrefix / link.parent_path().lexically_relative(folder) / target;
    fs::remove(link);
    if (target.is_absolute() && is_file(unpacked)) {
      link_unless_there(link, unpacked);
    } else if (is_file(installed)) {
      make_link(installed, link);
    }
  }
}

/// Has include/ and lib/ offer what lies in the library's subfolders and in Debian's for this processor.
void flatten(const SystemLibrary& library, const fs::path& folder) {
  const fs::path multiarch = processor_name() + "-linux-gnu";
  std::vector<fs::path> inner = {multiarch};
  for (const std::string& name : library.folders) append(inner, {name, multiarch / name});
  for (const fs::path& top : {folder / "include", folder / "lib"}) {
    for (const fs::path& name : inner) {
      for (const fs::path& entry : list_folder(top / name)) {
        // CMake's files find the rest from where they lie.
        if (entry.filename() != "cmake") link_unless_there(top / entry.filename(), entry);
      }
    }
  }
  for (const std::string& name : library.one_file ? library.links : Strings{})
    link_unless_there(folder / "lib" / shared_library_name(name),
                      folder / "lib" / shared_library_name(library.links[0]));
}

/// Links to the system's copies instead, which know where its drivers are.
void prefer_system_copies(const fs::path& lib) {
  for (const fs::path& file : list_folder(lib)) {
    if (library_version(file.filename()).empty()) continue;
    const std::optional<fs::path> own = system_library_file(file.filename());
    if (!own || !is_library_name(file)) continue;
    for (const fs::path& name : {file, lib / without_library_version(file.filename())}) {
      if (fs::remove(name)) make_link(*own, name);
    }
  }
}

/// conda writes the folder that it installs into, and Debian /usr, into the files that CMake and pkg-config read.
void relocate(const fs::path& folder, const std::string& from, const fs::path& to) {
  for (const fs::path& top : {folder / "lib", folder / "share"}) {
    for (const fs::path name : is_folder(top) ? list_files(top) : Strings{}) {
      if ((name.extension() != ".cmake" && name.extension() != ".pc") || fs::is_symlink(top / name)) continue;
      std::string text = read_file(top / name).value_or("");
      for (const char* before : {"=", "\"", " ", ";", "-I", "-L"})
        text = replace_all(text, before + from, before + to.string());
      refresh_file(top / name, text);
    }
  }
}

/// conda's NAME-VERSION-BUILD, or Debian's NAME_VERSION_ARCH.
std::string version_among(const Strings& packages, const std::string& wanted) {
  const std::string name = split(wanted, "=<").at(0);
  for (const std::string& package : packages) {
    const Strings version = Pattern(R"(^[-_](?:\d+%3a)?(\d[\d.]*\d))").groups(after(package, name).value_or(""));
    if (package.starts_with(name) && !version.empty()) return version[0];
  }
  return {};
}

Manifest download_library(const SystemLibrary& library, const Downloader& downloader, const fs::path& folder) {
  const bool has_apt = find_program("apt-get") && find_program("dpkg-deb");
  if (find_conda() || !has_apt) {
    try {
      const Strings packages = downloader.from_conda_forge(folder, library.conda, library.name);
      return {.kind = "library",
              .version = version_among(packages, library.conda[0]),
              .source = "conda-forge",
              .packages = packages};
    } catch (const Stop& stop) {
      if (!has_apt || stop.finding.id != "fetch-failed") throw;
      progress(stop.finding.summary);
      fs::remove_all(folder);
    }
  }
  const Strings packages = unpack_debian_packages(library, downloader, folder);
  return {.kind = "library", .version = version_among(packages, library.apt[0]), .source = "apt", .packages = packages};
}

}  // namespace

Fetched LibraryFetcher::fetch(const SystemLibrary& library) {
  const fs::path root = toolchain_root();
  const fs::path folder = root / library.folder_name();
  const std::unique_ptr<FileLock> alone = FileLock::take(cache_folder("locks") / sha256(folder.string()));
  if (const std::optional<Fetched> present = find_fetched(library)) return *present;
  check_can_install(folder);
  const Downloader& downloader = downloader_ ? *downloader_ : downloader_.emplace(machine_, root);
  const fs::path fresh = downloader.place(library.folder_name());
  fs::remove_all(fresh);  // of an attempt that failed
  const Manifest manifest = download_library(library, downloader, fresh);
  fs::remove_all(bin_folder(fresh));  // or cuext would look for tools there
  fs::remove_all(fresh / "conda-meta");
  fs::create_directories(fresh / "lib");
  for (const fs::path& file : list_folder(fresh / "lib")) {
    if (matches_any(kCompilerRuntimes, file.filename())) fs::remove(file);
  }
  if (manifest.source == "apt") repair_library_links(fresh);
  relocate(fresh, manifest.source == "apt" ? kSystemPrefix : fresh.string(), folder);
  flatten(library, fresh);
  if (library.driver) prefer_system_copies(fresh / "lib");
  if (!is_file(fresh / "include" / library.probe)) {
    throw Stop(error("fetch-failed", fmt::format("{} was fetched, but has no {}", library.name, library.probe),
                     first_places(manifest.packages)));
  }
  write_file(fresh / kManifestName, to_text(manifest, 2) + "\n");
  if (is_file(folder / kManifestName) && !find_fetched(library)) fs::rename(folder, fresh.string() + "-damaged");
  std::error_code lost_race;
  fs::rename(fresh, folder, lost_race);
  if (const std::optional<Fetched> present = find_fetched(library)) return *present;
  throw fs::filesystem_error("cannot install", folder, lost_race);
}

}  // namespace cuext
