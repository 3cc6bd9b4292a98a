#include "cli/repair/cmake_repairs.hpp"

#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"

namespace cuext {

Environment cmake_repair_variables(const Machine& machine) {
  constexpr const char* kName = "CMAKE_POLICY_VERSION_MINIMUM";
  if (machine.cmake.version.major < 4 || env_var_if_set(kName)) return {};
  return {{kName, "3.5"}};
}

std::optional<Finding> check_cmake_minimum(const Stage& stage, const Machine& machine) {
  for (const std::string& file : machine.cmake.version.major >= 4 ? stage.names() : Strings{}) {
    if (file != "CMakeLists.txt" && !file.ends_with("/CMakeLists.txt")) continue;
    const std::string asked =
        after("\n" + lower(read_file(stage.project / file).value_or("")), "\ncmake_minimum_required(version")
            .value_or("");
    const Version newest = Version::parse(after(asked, "...").value_or(asked));
    if (!newest.known() || newest >= Version{3, 5}) continue;
    return warning("cmake-minimum-too-old",
                   fmt::format("{} is written for CMake {}, which CMake 4 refuses; cuext has it taken for 3.5", file,
                               newest.release()));
  }
  return std::nullopt;
}

}  // namespace cuext
