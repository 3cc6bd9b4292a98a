// The result of the last `setup`, for as long as nothing that it went by has changed.
#pragma once

#include "cli/environment/provision.hpp"

namespace cuext {

class LastSetup {
 public:
  /// `arguments` are the user's choices.
  LastSetup(fs::path root, Strings arguments) : root_(std::move(root)), arguments_(std::move(arguments)) {}

  /// Null if there is none, or something has changed.
  Json recall(const Python& python) const;

  /// `binaries` are those that were verified.
  void remember(const Json& result, const SetupPlan& plan, const Provisioned& done, const Strings& binaries) const;

 private:
  Strings own_files() const;
  std::string key(const Python& python) const;

  fs::path root_;
  Strings arguments_;
};

}  // namespace cuext
