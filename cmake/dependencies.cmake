# Defines the target cuext_dependencies, or stops with the command that installs what is missing.
include(CheckCXXSourceCompiles)

if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
endif()

add_library(cuext_dependencies INTERFACE)
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/dependencies.txt" rows REGEX "^[a-z]")
foreach(row IN LISTS rows)
  string(REGEX REPLACE " +" ";" row "${row}")
  list(POP_FRONT row name debian fedora conda header)
  if(name STREQUAL "gtest" AND NOT CUEXT_BUILD_TESTS)
    continue()
  endif()
  find_path(CUEXT_${name}_INCLUDE "${header}")
  if(CUEXT_${name}_INCLUDE)
    target_include_directories(cuext_dependencies SYSTEM INTERFACE "${CUEXT_${name}_INCLUDE}")
  else()
    string(APPEND apt " ${debian}")
    string(APPEND dnf " ${fedora}")
    string(APPEND forge " ${conda}")
  endif()
endforeach()
if(apt)
  message(FATAL_ERROR
    "cuext needs C++ libraries that are not installed. Install them with one of these, then try again:\n"
    "  sudo apt-get install${apt}\n"
    "  sudo dnf install${dnf}\n"
    "  conda install -c conda-forge${forge}\n")
endif()

find_package(Threads REQUIRED)
target_compile_definitions(cuext_dependencies INTERFACE FMT_HEADER_ONLY)
target_link_libraries(cuext_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# cuext must start on a broken machine, and in a conda environment with an older libstdc++, so whatever exists as a
# static library is linked in. Shared ones are looked for beside the headers that were found.
function(cuext_link_first_that_works name code)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${CUEXT_elf_INCLUDE} ${CUEXT_nettle_INCLUDE} ${CUEXT_re2_INCLUDE} ${CUEXT_yaml_INCLUDE})
  foreach(candidate IN LISTS ARGN)
    string(REPLACE "|" ";" CMAKE_REQUIRED_LIBRARIES "${candidate}")
    string(MD5 tag "${candidate}")
    check_cxx_source_compiles("${code}" CUEXT_LINKS_${tag})
    if(CUEXT_LINKS_${tag})
      target_link_libraries(cuext_dependencies INTERFACE ${CMAKE_REQUIRED_LIBRARIES})
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "cuext can't link ${name}; tried ${ARGN}")
endfunction()

find_library(CUEXT_elf_LIBRARY elf HINTS "${CUEXT_elf_INCLUDE}/../lib" REQUIRED)
find_library(CUEXT_nettle_LIBRARY nettle HINTS "${CUEXT_nettle_INCLUDE}/../lib" REQUIRED)
string(REGEX REPLACE "\\.so$" ".a" elf_archive "${CUEXT_elf_LIBRARY}")
string(REGEX REPLACE "\\.so$" ".a" nettle_archive "${CUEXT_nettle_LIBRARY}")
cuext_link_first_that_works(libelf
  "#include <gelf.h>\nint main() { return elf_strptr(elf_begin(0, ELF_C_READ, 0), 0, 0) != 0; }"
  "${elf_archive}|-l:libz.a" "${elf_archive}|-l:libz.a|-l:libzstd.a" "${CUEXT_elf_LIBRARY}")
cuext_link_first_that_works(nettle
  "#include <nettle/sha2.h>\nint main() { sha256_ctx context; sha256_init(&context); }"
  "${nettle_archive}" "${CUEXT_nettle_LIBRARY}")
find_library(CUEXT_yaml_LIBRARY yaml HINTS "${CUEXT_yaml_INCLUDE}/../lib" REQUIRED)
string(REGEX REPLACE "\\.so$" ".a" yaml_archive "${CUEXT_yaml_LIBRARY}")
cuext_link_first_that_works(LibYAML
  "#include <yaml.h>\nint main() { yaml_parser_t parser; return yaml_parser_initialize(&parser); }"
  "${yaml_archive}" "${CUEXT_yaml_LIBRARY}")
# From 2023, RE2 needs Abseil.
find_library(CUEXT_re2_LIBRARY re2 HINTS "${CUEXT_re2_INCLUDE}/../lib" REQUIRED)
string(REGEX REPLACE "\\.so$" ".a" re2_archive "${CUEXT_re2_LIBRARY}")
get_filename_component(re2_folder "${CUEXT_re2_LIBRARY}" DIRECTORY)
file(GLOB abseil_archives "${re2_folder}/libabsl_*.a")
list(JOIN abseil_archives "|" abseil_archives)
cuext_link_first_that_works(RE2
  "#include <re2/re2.h>\nint main() { return RE2(\"a\").Match(\"a\", 0, 1, RE2::UNANCHORED, nullptr, 0); }"
  "${re2_archive}|-pthread" "-Wl,--start-group|${re2_archive}|${abseil_archives}|-Wl,--end-group|-pthread"
  "${CUEXT_re2_LIBRARY}")
cuext_link_first_that_works(libstdc++
  "#include <string>\nint main() { return std::stoi(\"0\"); }"
  "-static-libstdc++|-static-libgcc" "-lstdc++")
