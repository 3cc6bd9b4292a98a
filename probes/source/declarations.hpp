// The declarations of a preprocessed source, each with what other code must mention before it can matter.
#pragma once

#include "probes/source/syntax.hpp"

namespace cuext {

/// One that has an effect of its own, such as a data member, or that was not understood, has no condition.
struct Declaration {
  static constexpr size_t kNone = static_cast<size_t>(-1);

  TokenRange tokens;
  size_t parent = kNone;      // the class that it stands in
  size_t next = 0;            // the first declaration after its members
  size_t name = kNone;        // the token that names it
  size_t host_body = kNone;   // where its body starts, if only the host can run that and it is no template's
  bool is_qualified = false;  // it was declared before, in a class or a namespace
  bool is_kernel = false;
  bool may_be_in_namespace = false;
  bool is_member = false;               // so that x.name may mean it
  std::vector<std::string_view> names;  // only one of these can lead to it
  std::vector<std::string_view> types;  // it can't be chosen unless all these classes exist
};

struct SourceDeclarations {
  std::vector<Declaration> list;  // a class comes before its members
  NameSet instantiated;           // classes that are explicitly instantiated, with all their members
};

SourceDeclarations find_declarations(const Preprocessed& source);

}  // namespace cuext
