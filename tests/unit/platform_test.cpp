#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/platform/temporary.hpp"

namespace cuext {
namespace {

TEST(Layout, TellsModulesFromLibraries) {
  EXPECT_TRUE(is_module_name("pkg/_C.cpython-311-x86_64-linux-gnu.so"));
  EXPECT_FALSE(is_module_name("libcudart.so.13"));
  EXPECT_TRUE(is_library_name("lib/libcudart.so.13"));
  EXPECT_FALSE(is_library_name("lib/_C.so"));
  EXPECT_TRUE(is_shared_object("a.so.1.2"));
  EXPECT_FALSE(is_shared_object("a.so.d/a.sort"));
  EXPECT_EQ(without_library_version("libcudart.so.13.0"), shared_library_name("cudart"));
  EXPECT_EQ(library_version("libcudart.so.13.0"), "13.0");
}

TEST(Files, AStampStaysWhenAnotherEnvironmentLinksTheFile) {
  const TempFolder folder(fs::temp_directory_path());
  const fs::path header = folder.path() / "a.h";
  write_file(header, "1");
  fs::create_hard_link(header, folder.path() / "cached");
  const std::string before = file_stamp(header);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // the clock of files is coarse
  fs::create_hard_link(header, folder.path() / "other");
  EXPECT_EQ(file_stamp(header), before);
  std::ofstream(header) << "2";
  EXPECT_NE(file_stamp(header), before);
}

TEST(Shell, ScriptsPassTheirWordsOnAsText) {
  const TempFolder scratch(fs::temp_directory_path());
  const fs::path print = find_program("printf").value();
  const fs::path wrapper = write_wrapper_script(scratch.path() / "it's", {print, "[%s]", "$HOME"}, {"`x` y"});
  EXPECT_EQ(run({.argv = {wrapper, "a b"}}).output, "[$HOME][a b]");
  EXPECT_EQ(run({.argv = {wrapper, "-shared"}}).output, "[$HOME][-shared][`x` y]");

  const fs::path launcher = write_launcher_script(scratch.path() / "launch", {wrapper, "first"});
  EXPECT_EQ(run({.argv = {launcher, print, "ran"}}).output, fmt::format("[$HOME][first][{}][ran]", print));
  fs::remove(wrapper);
  EXPECT_EQ(run({.argv = {launcher, print, "ran"}}).output, "ran");
}

}  // namespace
}  // namespace cuext
