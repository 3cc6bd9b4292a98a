// What the user passes on to a project's build, as pip would.
#pragma once

#include "probes/storage/json.hpp"
#include "probes/util/text.hpp"

namespace cuext {

struct BuildArguments {
  Strings setup_args{};
  Strings config_settings{};  // each is KEY=VALUE

  bool empty() const { return setup_args.empty() && config_settings.empty(); }
  bool operator==(const BuildArguments&) const = default;
};
CUEXT_JSON(BuildArguments, setup_args, config_settings)

}  // namespace cuext
