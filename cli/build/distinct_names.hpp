// In one destination, no project may replace another that shares its name or a module's.
#pragma once

#include <map>

#include "cli/build/project.hpp"

namespace cuext {

class DistinctNames {
 public:
  /// Returns the finding if the project is to be left out, as an earlier one stands for it. The project must outlive
  /// this otherwise. Throws BadInput if the user has to choose.
  std::optional<Finding> add(const Project& project);

 private:
  std::map<std::string, const Project*> owners_;
};

}  // namespace cuext
