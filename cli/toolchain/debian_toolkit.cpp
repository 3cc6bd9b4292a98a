#include "cli/toolchain/debian_toolkit.hpp"

#include "cli/findings/finding.hpp"
#include "cli/findings/progress.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

// The system's hooks would refresh its own caches, and its default release may not be in the private lists. The
// user _apt can't enter the private folder: apt then stays root anyway, but in a rootless container it fails on trying.
constexpr const char* kPrivateAptSettings = R"(#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
APT::Update::Error-Mode "any";
APT::Sandbox::User "root";
)";

// Debian's own names the system's folders.
constexpr const char* kMovableNvccProfile = R"profile(TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
)profile";

/// The distribution's own archives among the user's sources, whether or not apt has ever read them.
Strings distribution_mirrors(const fs::path& apt, const AptToolkit& toolkit) {
  const Outcome listed = run({.argv = {apt, "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)",
                                       "Created-By: Packages", "Component: main"},
                              .limit = query_limit()});
  Strings named;
  Strings others;  // which only have the suite's name in common, as a vendor's repository may
  for (const std::string& line : split(listed.ok() ? listed.output : "", "\n")) {
    const Strings words = split(line, " ");
    if (words.size() != 2 || contains(words[0], "security") || has(named, words[1]) || has(others, words[1])) continue;
    if (words[1].ends_with("/" + toolkit.distribution + "/")) {
      named.push_back(words[1]);
    } else if (words[0] == toolkit.suite || contains(words[1], toolkit.distribution)) {
      others.push_back(words[1]);
    }
  }
  append(named, others);
  return named;
}

/// The command for an apt-get that keeps the user's proxies and keys, but whose whole state lies in `state`.
Strings private_apt_command(const fs::path& apt, const fs::path& state) {
  for (const char* folder : {"lists/partial", "archives/partial", "empty"}) fs::create_directories(state / folder);
  write_file(state / "status", "");
  write_file(state / "apt.conf", kPrivateAptSettings);
  Strings command = {apt, "--quiet", "--config-file", state / "apt.conf"};
  for (const auto& [option, name] : {std::pair{"Etc::SourceList", "sources.list"},
                                     {"Etc::SourceParts", "empty"},
                                     {"Etc::Preferences", "preferences"},
                                     {"Etc::PreferencesParts", "empty"},
                                     {"State::Lists", "lists"},
                                     {"State::status", "status"},
                                     {"Cache", "."},
                                     {"Cache::archives", "archives"},
                                     {"Cache::pkgcache", "pkgcache.bin"},
                                     {"Cache::srcpkgcache", "srcpkgcache.bin"}}) {
    append(command, {"--option", fmt::format("Dir::{}={}", option, state / name)});
  }
  return command;
}

/// Leaves the .deb files in the downloader's own folder. apt checks them against the archive's signed lists.
void download_debs(const Host& host, const Downloader& downloader, const AptToolkit& toolkit, const Strings& packages,
                   const std::string& what) {
  const fs::path apt = find_program("apt-get").value_or("apt-get");
  const Strings mirrors = distribution_mirrors(apt, toolkit);
  const fs::path state = downloader.place("toolkit-apt");
  const auto run_apt = [&](const std::string& action, const Strings& arguments) {
    Strings command = private_apt_command(apt, state);
    command.push_back(action);
    append(command, arguments);
    downloader.run_installer(command, {}, what);
  };
  const std::string architecture = replace_all(replace_all(host.processor, "x86_64", "amd64"), "aarch64", "arm64");
  std::optional<Finding> first_failure;
  for (const std::string& mirror : mirrors) {
    write_file(state / "sources.list", fmt::format("deb [arch={} target=Packages] {} {} {}\n", architecture, mirror,
                                                   toolkit.suite, join(toolkit.components, " ")));
    try {
      run_apt("update", {});
      return run_apt("download", packages);
    } catch (const Stop& stop) {
      if (!first_failure) first_failure = stop.finding;
    }
  }
  throw Stop(first_failure.value_or(error("fetch-failed", "apt's sources name no mirror of " + toolkit.distribution)));
}

void move_entries(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  for (const fs::path& entry : list_folder(from)) fs::rename(entry, to / entry.filename());
}

/// Moves what the packages put under /usr to where NVIDIA's installer has it.
void lay_out_as_nvidia(const fs::path& usr, const fs::path& folder, const std::string& processor) {
  const fs::path own = usr / "lib/nvidia-cuda-toolkit";
  move_entries(bin_folder(usr), bin_folder(folder));
  for (const char* name : {"nvcc", "crt"}) fs::rename(bin_folder(own) / name, bin_folder(folder) / name);
  write_file(bin_folder(folder) / "nvcc.profile", kMovableNvccProfile);
  fs::create_directories(bin_folder(folder / "nvvm"));
  fs::rename(program_under(own, "cicc"), program_under(folder / "nvvm", "cicc"));
  fs::rename(own / "libdevice", folder / "nvvm/libdevice");
  move_entries(own / "compute-sanitizer", folder / "compute-sanitizer");
  fs::rename(usr / "include", folder / "include");
  fs::rename(usr / "lib" / (processor + "-linux-gnu"), folder / "lib64");
  move_entries(usr / "share/doc", folder / "licenses");
  const Pattern left_out(packages_preset().fetch.left_out);
  for (const fs::path& file : list_folder(folder / "lib64")) {
    if (!fs::exists(file) || left_out.is_in(file.filename().string())) fs::remove(file);
  }
}

}  // namespace

const AptToolkit* apt_toolkit_for(const Host& host) {
  if (!has(host.programs, "apt-get") || !find_program("dpkg-deb")) return nullptr;
  for (const std::string& distribution : host.distributions) {
    for (const AptToolkit& toolkit : packages_preset().fetch.apt) {
      if (toolkit.distribution == distribution) return &toolkit;
    }
  }
  return nullptr;
}

Strings from_apt_toolkit(const Host& host, const Downloader& downloader, const fs::path& folder,
                         const Strings& packages) {
  const AptToolkit* toolkit = apt_toolkit_for(host);
  if (toolkit == nullptr) {
    throw Stop(error("package-manager-missing", "fetching that toolkit needs the apt of Debian or Ubuntu")
                   .with_fix("Run cuext lock again on this machine, or copy the toolchain folder from the other one."));
  }
  const std::string what = "CUDA " + toolkit->cuda.release();
  progress(fmt::format("fetching {} from {} {} with apt", what, toolkit->distribution, toolkit->suite));
  download_debs(host, downloader, *toolkit, packages, what);

  const fs::path dpkg = find_program("dpkg-deb").value_or("dpkg-deb");
  const fs::path tree = downloader.place("toolkit-tree");
  Strings unpacked;
  for (const fs::path& file : list_folder(tree.parent_path())) {
    if (file.extension() != ".deb") continue;
    unpacked.push_back(
        downloader.run_installer({dpkg, "--show", "--showformat=${Package}=${Version}", file}, {}, what));
    downloader.run_installer({dpkg, "--extract", file, tree}, {}, what);
    fs::remove(file);
  }
  lay_out_as_nvidia(tree / "usr", folder, host.processor);
  return unpacked;
}

}  // namespace cuext
