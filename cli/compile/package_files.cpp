#include "cli/compile/package_files.hpp"

#include <set>

#include "probes/binary/elf.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

// Each is the end of a path. These files share their folders with other packages'.
const Strings kToolchainFiles = {
    // The compiler's, and CMake's trial programs
    R"((include/([^/]+/)?c\+\+|lib(64)?/(gcc|gcc-cross|clang)|share/cmake[^/]*/Modules)/.*)",
    R"(lib(gcc\w*|stdc\+\+\w*|supc\+\+|c\+\+\w*|gomp|atomic)\.a)",
    // The C library's and the kernel's
    R"(include/([^/]+-linux-[^/]+/)?(bits|sys|gnu|linux|asm|asm-generic|arpa|net|netinet)/.*)",
    (R"(include/([^/]+-linux-[^/]+/)?(aio|alloca|ar|argp|argz|assert|byteswap|complex|cpio|ctype|dirent|dlfcn|elf|endian|)"
     R"(err|errno|error|execinfo|fcntl|features[-\w]*|fenv|fnmatch|fpu_control|fts|ftw|getopt|glob|grp|iconv|ieee754|)"
     R"(ifaddrs|inttypes|langinfo|libgen|libintl|limits|link|locale|malloc|math|memory|mntent|monetary|mqueue|netdb|)"
     R"(nl_types|obstack|paths|poll|pthread|pty|pwd|regex|sched|search|semaphore|setjmp|signal|spawn|stdbit|stdc-predef|)"
     R"(stdint|stdio|stdio_ext|stdlib|string|strings|syscall|sysexits|syslog|tar|termios|tgmath|threads|time|uchar|)"
     R"(ucontext|unistd|utime|values|wait|wchar|wctype|wordexp|xlocale|crypt)\.h)"),
    R"((S?crt[1in]\.o|lib(c|m|m-[\d.]+|mvec|dl|rt|util|pthread)(_nonshared)?\.a|ld-linux[^/]*))",
    // Python's and torch's
    R"(include/([^/]+/)?python3[^/]*/((cpython|internal)/.*|[^/]+)|libpython3[^/]*\.a|include/(ATen|c10|caffe2|torch)/.*)",
    // The toolkit's, also in NVIDIA's wheels
    R"(targets/[^/]+-linux/.*|nvidia/(cu\d+|cuda_\w+|cu(blas|dnn|fft|rand|solver|sparse)|nccl|nvtx)/.*)",
    R"(include/(cccl|cooperative_groups|crt|cub|cuda|nv|nvtx3|thrust)/.*|lib(cuda(devrt|rt_static)|culibos)\.a)",
    (R"(include/(cuda|cuComplex|cublas|cufft|curand|cusolver|cusparse|nvrtc|nvToolsExt|nvfunctional|sm_\d+_|)"
     R"(cooperative_groups|mma|(builtin|device|driver|library|surface|texture|vector)_\w*(types|functions)|)"
     R"(device_launch_parameters|channel_descriptor|common_functions|host_(config|defines)|math_(constants|functions)))"
     R"(\w*(\.h|\.hpp)?)")};

bool is_toolchain_file(const std::string& file, const Strings& folders) {
  static const Pattern by_name("/(" + join(kToolchainFiles, "|") + ")$");
  const auto holds_it = [&](const std::string& folder) { return file.starts_with(folder); };
  return std::any_of(folders.begin(), folders.end(), holds_it) || by_name.is_in(file) || is_library_name(file);
}

/// Where one of `files` would lie, had it been found by way of `name` in `folder`.
std::string namesake(const FileHashes& files, const std::string& folder, const std::string& name) {
  const std::string inner = "/" + name + "/";
  const std::string last = "/" + name;
  for (const auto& entry : files) {
    const std::string& file = entry.first;
    const size_t at = file.ends_with(last) ? file.size() - last.size() : file.rfind(inner);
    if (at != std::string::npos) return folder + file.substr(at);
  }
  return {};
}

/// "eigen3" for .../include/eigen3/Eigen/Core; else the file's name.
std::string library_of(const std::string& file) {
  constexpr std::string_view kInclude = "/include/";
  const size_t at = file.rfind(kInclude);
  return at == std::string::npos ? fs::path(file).filename().string()
                                 : split(file.substr(at + kInclude.size()), "/").at(0);
}

}  // namespace

Strings toolchain_folders(const Python& python, const Toolkit& toolkit) {
  std::vector<fs::path> folders = {python.torch_dir, cache_folder("work").parent_path(),
                                   plain_folder("work").parent_path()};
  // In /usr or in a conda environment, the toolkit's files are known by their names.
  const bool is_shared = !toolkit.root.has_filename() || has(system_bin_folders(), bin_folder(toolkit.root)) ||
                         is_within(python.prefix, toolkit.root) || is_folder(toolkit.root / "conda-meta");
  if (!is_shared) folders.push_back(toolkit.root);
  std::erase(folders, fs::path());  // cuext run needs no torch
  Strings starts;
  for (const fs::path& folder : folders) append(starts, {folder / "", real_path(folder) / ""});
  return starts;
}

Dependencies without_toolchain(const std::vector<const Dependencies*>& records, const Strings& toolchain_folders) {
  Dependencies used;
  std::set<std::string_view> seen;
  const auto is_new = [&](const std::string& file) {
    return file.starts_with('/') && seen.insert(file).second && !is_toolchain_file(file, toolchain_folders);
  };
  for (const Dependencies* record : records) {
    for (const auto& entry : record->contents) {
      if (is_new(entry.first)) used.contents.insert(entry);
    }
    for (const auto& entry : record->stamps) {
      if (is_new(entry.first)) used.stamps.insert(entry);
    }
  }
  if (used.contents.empty() && used.stamps.empty()) return used;
  for (const Dependencies* record : records) {
    for (const auto& [folder, lacked] : record->absent) {
      if (folder.starts_with('/') && !is_toolchain_file(folder + "/", toolchain_folders))
        used.absent[folder].names += lacked.names + "/";
    }
  }
  return used;
}

PackageFiles package_files(const Dependencies& used) {
  PackageFiles files;
  for (const auto* read : {&used.contents, &used.stamps}) {
    for (const auto& [file, state] : *read) {
      const std::string& stamp = files.stamps[file] = file_stamp(file);
      const std::string hash = sha256_file(file);
      files.hashes[file] = state == (read == &used.stamps ? stamp : hash) && stamp == file_stamp(file) ? hash : "";
    }
  }
  for (const auto& [folder, lacked] : used.absent) {
    const Strings names = split(lacked.names, "/");
    for (const std::string& name : std::set<std::string>(names.begin(), names.end())) {
      if (const std::string file = namesake(files.hashes, folder, name); !file.empty()) files.hiding.push_back(file);
    }
  }
  return files;
}

void add_package_line(Fingerprint& fingerprint, const PackageFiles& files) {
  if (files.hashes.empty()) return;
  std::set<std::string> contents;
  std::set<std::string> names;
  for (const auto& [file, hash] : files.hashes) {
    contents.insert(fmt::format("{} {}", fs::path(file).filename(), hash));
    names.insert(library_of(file));
  }
  fingerprint.provenance[kPackageFilesKey] = fmt::format(
      "{} {}", sha256(join({contents.begin(), contents.end()}, "\n")), join({names.begin(), names.end()}, " "));
}

}  // namespace cuext
