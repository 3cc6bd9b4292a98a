// What this process can learn about its surroundings.
#pragma once

#include <cstdint>
#include <cstdio>

#include "probes/support/text.hpp"

namespace cuext {

/// Empty if unset.
std::string env_var(const std::string& name);
std::optional<std::string> env_var_if_set(const std::string& name);
/// The folders of PATH, made absolute.
std::vector<fs::path> search_path();
/// The program that a shell would run for `name`, looking in `first` before PATH. Links are not resolved.
std::optional<fs::path> find_program(const std::string& name, const std::vector<fs::path>& first = {});
fs::path own_executable();
bool is_terminal(std::FILE* stream);

/// Within this process's CPU affinity and its container's limits.
int usable_cores();
std::uint64_t usable_memory();

}  // namespace cuext
