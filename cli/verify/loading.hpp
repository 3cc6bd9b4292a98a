// Why a binary does not load, or was not made for this torch.
#pragma once

#include "cli/verify/subject.hpp"
#include "probes/binary/linkage.hpp"
#include "probes/toolchain/machine.hpp"

namespace cuext {

/// `problem` is what the import said. The files name the cause where they show one, since they show all of it.
Findings explain_load_failure(const std::string& module, const Linkage& linkage, const std::string& problem,
                              const Machine& machine);

/// The signs that a binary without a fingerprint was built for another torch than this.
Strings signs_of_another_torch(const Copy& copy, const BuildTraces& traces, const Torch& torch);

}  // namespace cuext
