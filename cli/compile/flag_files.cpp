#include "cli/compile/flag_files.hpp"

#include <utility>

#include "probes/platform/files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/source/source_scan.hpp"

namespace cuext {
namespace {

const Strings kFlagLists = {"-Wl,",
                            "-Wp,",
                            "-Wa,",
                            "-Xcompiler=",
                            "--compiler-options=",
                            "-Xlinker=",
                            "--linker-options=",
                            "-Xptxas=",
                            "--ptxas-options="};
const Strings kTakesList = {"-Xcompiler", "--compiler-options", "--linker-options", "-Xptxas", "--ptxas-options"};
const Strings kTakesResponseFile = {"--options-file", "-optf"};
const Strings kNamesNoInput = {"-D*",   "-U*",    "-I*",      "-L*",     "-l*",
                               "-Map*", "--Map*", "-soname*", "-ccbin*", "--compiler-bindir*"};

class FlagReader {
 public:
  explicit FlagReader(const fs::path& root) : root_(root) {}

  void add(const Strings& flags) {
    for (const std::string& flag : flags) add(flag);
  }

  FlagFiles result;

 private:
  /// False if it is no file, or is known already.
  bool add_file(const std::string& name) {
    if (name.empty() || !is_file(root_ / name)) return false;
    const std::string file = tidy_path(root_, name);
    if (has(result.files, file)) return false;
    result.files.push_back(file);
    return true;
  }

  void add_response_files(const Strings& names) {
    for (const std::string& name : names) {
      if (add_file(name)) add(shell_split(read_file(root_ / name).value_or("")));
    }
  }

  void add(const std::string& flag) {
    const std::string previous = std::exchange(previous_, flag);
    const std::string option = flag.substr(0, flag.find('='));
    const std::string value = flag.substr(std::min(option.size() + 1, flag.size()));
    const auto list = std::find_if(kFlagLists.begin(), kFlagLists.end(),
                                   [&](const std::string& start) { return flag.starts_with(start); });
    if (list != kFlagLists.end()) return add(split(flag.substr(list->size()), ","));
    if (has(kTakesList, previous)) return add(shell_split(replace_all(flag, ",", " ")));
    if (has(kTakesResponseFile, previous)) return add_response_files(split(flag, ","));
    if (has(kTakesResponseFile, option)) return add_response_files(split(value, ","));
    if (flag.starts_with('@')) return add_response_files({flag.substr(1)});
    if (flag == "-Xlinker" || has(kTakesList, flag)) return;

    const bool is_output =
        !result.words.empty() &&
        has(Strings{"-MF", "-MT", "-MQ", "-Map", "-o", "-soname", "-ccbin", "--compiler-bindir"}, result.words.back());
    result.words.push_back(flag);
    if (is_output || matches_any(kNamesNoInput, flag)) return;
    add_file(!flag.starts_with('-') ? flag : flag.starts_with("-T") ? flag.substr(2) : value);
  }

  const fs::path& root_;
  std::string previous_;
};

}  // namespace

Strings FlagFiles::values(const std::string& option) const {
  Strings found;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with(option)) continue;
    const std::string joined = trim(words[i].substr(option.size()));
    if (!joined.empty()) found.push_back(joined.starts_with('=') ? joined.substr(1) : joined);
    if (joined.empty() && i + 1 < words.size()) found.push_back(words[++i]);
  }
  return found;
}

FlagFiles read_flag_files(const Strings& flags, const fs::path& root) {
  FlagReader reader(root);
  reader.add(flags);
  return reader.result;
}

}  // namespace cuext
