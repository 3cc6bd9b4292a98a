// A C++ or CUDA file as tokens that know their place, and whether an #if may switch it off.
#pragma once

#include "probes/util/text.hpp"

namespace cuext {

struct Token {
  enum class Kind { kCode, kDirective, kHeader, kDefined };  // "#" and "if"; an included name; the name of a #define

  std::string_view text;  // of a literal, only its first character
  size_t begin = 0;       // the offsets of the whole of it
  size_t end = 0;
  int line = 0;
  Kind kind = Kind::kCode;
  bool in_directive = false;
  bool under_if = false;         // other than an include guard
  bool version_guarded = false;  // by an #if that asks for a version, a header or one of torch's macros, or that is off
  bool in_braces = false;

  bool is_name() const;
};

/// The tokens point into `text`. Their lines follow a #line.
std::vector<Token> tokens_of(std::string_view text);

}  // namespace cuext
