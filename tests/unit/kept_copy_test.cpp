#include "probes/project/kept_copy.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "probes/project/stage.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/cache_entries.hpp"
#include "tests/unit/folder.hpp"

namespace cuext {
namespace {

struct KeptStage {
  explicit KeptStage(const fs::path& project)
      : stage(stage_project(project, scratch.path() / "stage", true, {}, &kept)) {}

  TempFolder scratch = make_scratch();
  KeptCopy kept{scratch.path()};
  Stage stage;
};

std::map<std::string, std::string> all_that_is_in(const fs::path& folder) {
  std::map<std::string, std::string> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    found[entry.path().lexically_relative(folder)] =
        fmt::format("{} {}", file_state(entry).permissions,
                    entry.is_symlink() ? fs::read_symlink(entry).string() : read_file(entry).value_or("folder"));
  }
  return found;
}

TEST(KeptCopy, IsWhatAFreshCopyWouldBeWhoeverChangedWhat) {
  const Folder folder;
  const fs::path project = folder / "project";
  for (int i = 0; i < 1400; ++i) write_file(project / fmt::format("{}/{}.h", i / 100, i % 100), "old");
  write_file(project / "0/picture.png", "data");
  std::this_thread::sleep_for(std::chrono::milliseconds(2100));  // newer files are always copied
  FileState untouched;
  FileState regenerated;
  {
    const KeptStage first(project);
    const fs::path& copy = first.stage.project;
    untouched = file_state(copy / "0/0.h");
    regenerated = file_state(copy / "0/1.h");
    write_file(copy / "0/1.h", "new");
    write_file(copy / "build/made.h", "");
    fs::remove(copy / "0/2.h");
    fs::remove(copy / "0/picture.png");
    fs::permissions(copy / "0/3.h", fs::perms::owner_all);
    fs::permissions(copy / "1", fs::perms::owner_all | fs::perms::sticky_bit);
    fs::remove_all(copy / "2");
    make_link(project / "3", copy / "2");
  }
  const auto time = fs::last_write_time(project / "4/0.h");
  std::ofstream(project / "4/0.h") << "new";
  fs::last_write_time(project / "4/0.h", time);
  fs::permissions(project / "4/1.h", fs::perms::owner_all);
  fs::remove(project / "4/2.h");
  write_file(project / "4/2.h/inner.h", "");
  fs::rename(project / "5", project / "moved");
  write_file(project / "6/pyvenv.cfg", "");
  write_file(project / "7/CACHEDIR.TAG", "");
  const auto users = all_that_is_in(project);
  {
    const KeptStage second(project);
    const KeptStage fresh(project);  // as the kept one is in use
    EXPECT_EQ(file_state(second.stage.project / "0/0.h"), untouched);
    EXPECT_NE(file_state(fresh.stage.project / "0/0.h"), untouched);
    EXPECT_EQ(file_state(second.stage.project / "0/1.h").modified, regenerated.modified);
    EXPECT_EQ(all_that_is_in(second.stage.project), all_that_is_in(fresh.stage.project));
    EXPECT_EQ(second.stage.names(), fresh.stage.names());
    EXPECT_EQ(second.stage.omitted, fresh.stage.omitted);
    EXPECT_TRUE(second.stage.written().empty());
    EXPECT_FALSE(second.stage.is_rearranged());
  }
  for (const CacheEntry& entry : list_cache_entries()) {
    if (entry.path.parent_path() != cache_folder("copies")) continue;
    EXPECT_GT(entry.bytes, 0U);
    EXPECT_TRUE(entry.remove());
  }
  EXPECT_TRUE(list_folder(cache_folder("copies")).empty());
  EXPECT_EQ(all_that_is_in(project), users);
}

}  // namespace
}  // namespace cuext
