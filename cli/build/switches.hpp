// The variables that chose what a module holds, such as NUM_CHANNELS. Their values never travel in a binary, so they
// are kept in a private folder of the user's, for `verify` to compare and to rebuild with.
#pragma once

#include "probes/binary/fingerprint.hpp"
#include "probes/project/build_arguments.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

using Switches = std::map<std::string, std::string>;

/// What a module was built with that can't travel in it.
struct KeptSwitches {
  int schema = 1;
  Switches values{};
  Strings withheld{};          // the names of those that may be secrets
  FileHashes files{};          // that an external build read outside the repository
  BuildArguments arguments{};  // from the command line; a cuext.toml has its own
  bool prebuilt = false;       // so the files outside the repository were another machine's
};
CUEXT_FACTS(KeptSwitches, schema, values, withheld, files, arguments, prebuilt)

/// Less those that only say where or how fast to build, or that cuext sets itself.
Strings without_settings_of_the_machine(Strings variables);

/// Those of `variables` that are set now.
Switches switches_now(const Strings& variables);

/// Notes the values that `variables` and the flag variables have now. `binary` is the hash of the module's file.
void keep_switches(const Fingerprint& built, const std::string& binary, const Strings& variables,
                   const FileHashes& outside = {}, const BuildArguments& arguments = {}, bool prebuilt = false);

/// Nothing unless the module was built by this user, and all of its switches are known.
std::optional<KeptSwitches> kept_switches(const Fingerprint& built, const fs::path& file);

}  // namespace cuext
