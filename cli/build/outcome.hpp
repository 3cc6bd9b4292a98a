// What setup.py came to for one module, as lines of a fingerprint. They hold no local path and nothing of a variable,
// so they can travel in a binary and be compared with what setup.py comes to today, on any machine.
#pragma once

#include "cli/findings/finding.hpp"
#include "probes/binary/fingerprint.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

/// The variables that give a build flags although no setup.py reads them.
extern const Strings kFlagVariables;

/// Flags as one line that names no place on this machine.
std::string portable_flags(const Strings& flags);

/// Its sources and flags, and the content of what it takes from outside the repository.
FingerprintPart outcome_of(const Extension& extension, const Stage& stage, const Python& python);

/// "c", "c++" or "cuda", as the keys of its flags end.
std::string language_of(const std::string& source, const Extension& extension);

/// A hash of the arguments, if there are any.
constexpr const char* kArgumentsKey = "arguments";
FingerprintPart arguments_line(const BuildArguments& arguments);

/// The value of "declared modules".
std::string module_list(const Recipe& recipe);

/// The project's files, less those in the folders of earlier builds.
Strings external_files(const Stage& stage);

/// True for a kind of file that an external build may compile, link or be configured by.
bool is_external_input(const fs::path& file);

/// For an external build, which may take any file, also past the launcher: a hash of all code.
FingerprintPart external_outcome(const Stage& stage);

/// True for the provenance of a binary or a lock from before cuext recorded outcomes.
bool lacks_outcome(const FingerprintPart& provenance);

/// The note that says what such a module does not tell.
Finding earlier_fingerprint(const std::string& module);

/// A line for each key of an outcome in which `built` and `now` differ.
std::map<std::string, std::string> outcome_differences(const FingerprintPart& built, const FingerprintPart& now);

/// The same, for two outcomes of this cuext's.
std::map<std::string, std::string> line_differences(const FingerprintPart& built, const FingerprintPart& now);

}  // namespace cuext
