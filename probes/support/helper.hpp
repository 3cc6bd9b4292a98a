// Running one of the embedded Python scripts in the user's interpreter.
#pragma once

#include "probes/support/json.hpp"
#include "probes/support/process.hpp"

namespace cuext {

/// How long a script may take if it imports torch, which is slow on a cold network disk.
constexpr std::chrono::seconds kImportLimit{120};

struct HelperCall {
  fs::path python;
  std::string script;  // "cuext_torch_facts"
  Json request = Json::object();
  std::chrono::seconds limit = kImportLimit;
  Environment env{};
};

struct HelperReply {
  Json answer;  // null if the script did not finish; `outcome` then says why
  Outcome outcome;
};

HelperReply call_helper(const HelperCall& call);

}  // namespace cuext
