#include "cli/package/kept_wheel.hpp"

#include <functional>
#include <utility>

#include "probes/installed/copies.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

constexpr size_t kKeptWheels = 3;  // so that a list which was frozen before the last builds still installs

/// A site is PREFIX/lib/python3.X/site-packages.
fs::path wheel_store(const fs::path& site) {
  const fs::path library = site.parent_path().parent_path();
  const fs::path shared = library.parent_path() / "share/cuext/wheels";
  const bool is_usual = library.filename().string().starts_with("lib") && ensure_writable_folder(shared);
  return is_usual ? shared : site / "cuext.wheels";
}

std::string folder_name_for(const fs::path& wheel) { return sha256_file(wheel).substr(0, 16); }

}  // namespace

KeptWheel::KeptWheel(const fs::path& wheel, const fs::path& site)
    : path_(wheel_store(site) / split(wheel.filename().string(), "-")[0] / folder_name_for(wheel) / wheel.filename()),
      is_new_(!is_file(path_)) {
  for (const fs::path& folder : list_folder(path_.parent_path().parent_path())) sweep_temporaries(folder);
  replace_with_copy(wheel, path_);
}

void KeptWheel::settle(bool is_installed) const {
  const fs::path distribution = path_.parent_path().parent_path();
  if (!is_installed) {
    if (is_new_) remove_under(distribution.parent_path(), path_);
    return;
  }
  std::vector<std::pair<fs::file_time_type, fs::path>> others;
  for (const fs::path& folder : list_folder(distribution)) {
    for (const fs::path& file : list_folder(folder)) {
      if (file != path_ && folder_name_for(file) == folder.filename())
        others.emplace_back(fs::last_write_time(file), file);
    }
  }
  std::sort(others.begin(), others.end(), std::greater());
  for (size_t i = kKeptWheels - 1; i < others.size(); ++i) remove_under(distribution, others[i].second);
}

bool has_lost_its_wheel(const fs::path& dist_info) {
  const fs::path source = source_in(dist_info);
  return source.is_absolute() && !is_file(source) && !is_folder(source);
}

}  // namespace cuext
