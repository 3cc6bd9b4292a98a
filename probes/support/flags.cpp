#include "probes/support/flags.hpp"

namespace cuext {

Strings take_option(Strings& flags, const Strings& names) {
  Strings values;
  Strings rest;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const size_t separator = flag.find_first_of("= ");
    if (flag == "-Xcompiler" || flag == "-Xptxas" || flag == "-Xlinker") {  // the next word is another tool's
      rest.push_back(flag);
      if (i + 1 < flags.size()) rest.push_back(flags[++i]);
    } else if (!has(names, flag.substr(0, separator))) {
      rest.push_back(flag);
    } else if (separator != std::string::npos) {
      values.push_back(trim(flag.substr(separator + 1)));
    } else if (i + 1 < flags.size()) {
      values.push_back(flags[++i]);
    }
  }
  flags = std::move(rest);
  return values;
}

}  // namespace cuext
