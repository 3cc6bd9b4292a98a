// The rules and headers in presets/ports. docs/development/adding-rules.md describes the fields.
#pragma once

#include "probes/util/text.hpp"
#include "probes/util/version.hpp"

namespace cuext {

/// The folder, beside a repaired file, that gets the headers of its ports.
constexpr std::string_view kPortFolder = "cuext_ports/";

/// For which tools and projects a rule is meant.
struct PortScope {
  VersionRange torch;
  VersionRange nvcc;
  int arch = 0;  // some arch must be this or later
  std::string unless_trait;
  std::string gone_from;  // the header of torch's that used to have the name
  std::string library;    // of which the project may have its own copy
  Strings when;           // texts, one of which the project must hold
  Strings unless;
};

struct PortRule {
  enum class Kind { kRewrite, kSupply, kRefuse, kHeader, kDispatchOnType, kOwnDispatch };

  Kind kind = Kind::kRewrite;
  std::string id;  // of the finding
  PortScope scope;
  std::string from;  // the tokens, or the header
  Strings words;     // those tokens, of which "$1" is one; for kOwnDispatch, the project's macros
  std::string to;    // for kRefuse, the advice
  std::string include;
  bool top_level = false;  // it matches only outside all braces
};

/// In the order in which they are applied.
const std::vector<PortRule>& port_rules();

Strings pattern_words(std::string_view pattern);

/// The text of a header, by the name that includes it: "cuext_ports/thc_blas.h".
std::string_view port_header(std::string_view name);

/// `name` and the headers of ports that it includes.
Strings with_included_ports(const std::string& name);

/// Changes with any rule or header.
std::string ports_digest();

}  // namespace cuext
