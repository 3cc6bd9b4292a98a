// A compiler's command line, taken apart.
#pragma once

#include "probes/util/text.hpp"

namespace cuext {

struct CompilerCall {
  Strings sources;
  Strings include_dirs;  // in the order of the search
  Strings system_dirs;   // those of them that -isystem names
  Strings flags;         // all else but the outputs
  std::string object;
  std::string depfile;
  std::string target;             // that the depfile names
  bool is_plain_compile = false;  // one source becomes one object, and nothing but a depfile is written besides
};

CompilerCall parse_compiler_call(const Strings& arguments, bool is_nvcc);

/// The rule for Make or Ninja.
std::string depfile_text(const std::string& target, const Strings& files);

}  // namespace cuext
