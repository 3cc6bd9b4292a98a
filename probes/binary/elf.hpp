// Reading a shared library without loading it, and the note that carries its fingerprint.
#pragma once

#include <functional>

#include "probes/support/text.hpp"
#include "probes/support/version.hpp"

namespace cuext {

struct Binary {
  Strings needed;                   // the libraries that it links
  Strings versions;                 // the symbol versions that it defines, as "GLIBCXX_3.4.30"
  std::optional<std::string> note;  // the fingerprint's text
  std::string problem;              // why it can't be read

  bool links_torch() const;
};

Binary read_binary(const fs::path& path);

/// The newest GLIBCXX version in a libstdc++; unknown for any other file.
Version newest_glibcxx(const fs::path& library);

/// The strings in the constant data of a library that `wanted` accepts.
Strings find_constants(const fs::path& library, const std::function<bool(std::string_view)>& wanted);

/// Assembly that puts `text` into an allocated note, which `strip` therefore keeps.
std::string note_assembly(std::string_view text);
/// The same note as the content of a section, for a library that is linked already.
std::string note_section(std::string_view text);

}  // namespace cuext
