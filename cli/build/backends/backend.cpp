#include "cli/build/backends/backend.hpp"

#include "cli/build/backends/external.hpp"
#include "cli/build/backends/jit.hpp"
#include "cli/build/backends/pyproject.hpp"
#include "cli/build/backends/setuptools.hpp"

namespace cuext {

const std::vector<const Backend*>& backends() {
  static const std::vector<const Backend*> all = {&jit_backend(), &setuptools_backend(), &pyproject_backend(),
                                                  &external_backend()};
  return all;
}

}  // namespace cuext
