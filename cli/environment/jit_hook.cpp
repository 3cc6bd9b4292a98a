#include "cli/environment/jit_hook.hpp"

#include "cli/environment/site_hook.hpp"
#include "probes/platform/system.hpp"

namespace cuext {

void install_jit_hook(const Python& python, const Strings& flags) {
  Strings command = {own_executable(), "env", "--json", "--python", python.executable};
  append(command, flags);
  install_site_hook(python, "cuext-jit", "cuext_jit_hook", command);
}

}  // namespace cuext
