cmake_minimum_required(VERSION 3.21)
project(cuext VERSION 0.1.0 LANGUAGES CXX)

option(CUEXT_BUILD_TESTS "Build the unit tests" OFF)
option(CMAKE_UNITY_BUILD "Compile many sources as one: a whole build is faster, and that of one change slower" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/preload.cmake)

cuext_embed(embedded_source)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS probes/*.cpp cli/*.cpp)
list(REMOVE_ITEM sources "${PROJECT_SOURCE_DIR}/cli/main.cpp" ${preload_sources})

add_library(cuext_core STATIC ${sources} "${embedded_source}")
target_include_directories(cuext_core PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_definitions(cuext_core PUBLIC CUEXT_VERSION="${PROJECT_VERSION}")
# cuext spends its time waiting for compilers, so it is optimised lightly: that halves the time of its own build.
target_compile_options(cuext_core PUBLIC -Wall -Wextra $<$<CONFIG:Release>:-Og>)
target_link_libraries(cuext_core PUBLIC cuext_dependencies)
target_precompile_headers(cuext_core PRIVATE <fmt/format.h> <nlohmann/json.hpp> <filesystem> <future> <set>)
# These see each byte of a log.
set_source_files_properties(probes/log/decoder.cpp probes/log/squeezed.cpp cli/explain/scanner.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)

# Most of a source's time goes into the same templates of JSON and fmt, so they are compiled 20 at a time. Names in
# anonymous namespaces are distinct only within cli/ and within probes/, so no group takes from both.
set_target_properties(cuext_core PROPERTIES UNITY_BUILD_MODE GROUP)
set(count 0)
foreach(source IN LISTS sources)
  file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${source}")
  string(REGEX MATCH "^[a-z]+" layer "${name}")
  math(EXPR group "${count} / 20")
  math(EXPR count "${count} + 1")
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${layer}_${group}")
endforeach()

add_executable(cuext cli/main.cpp)
target_link_libraries(cuext PRIVATE cuext_core)

# Where the libraries exist only as shared ones, as in a conda environment, the installed binary must still find them.
set_target_properties(cuext PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS cuext DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  if(CUEXT_LICENCES)  # from ci/release: those of the libraries that it links statically
    install(FILES "${CUEXT_LICENCES}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
  endif()
else()
  install(TARGETS cuext)
endif()

if(CUEXT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
