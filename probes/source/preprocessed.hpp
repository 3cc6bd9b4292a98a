// What a compiler's preprocessor has written, as tokens that know which kind of file they came from.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace cuext {

enum class TokenOrigin : std::uint8_t {
  kProject,
  kLibrary,  // a header that may be pruned
  kSystem,   // any other header outside the project
};

/// Takes a file's name as a line marker spells it.
using OriginOf = std::function<TokenOrigin(std::string_view)>;

struct PreprocessedToken {
  std::string_view text;    // of a literal, only its first character
  std::uint32_t close = 0;  // for ( [ and {, the index of the token that closes it
  TokenOrigin origin = TokenOrigin::kProject;
};

struct Preprocessed {
  std::string_view text;
  std::vector<PreprocessedToken> tokens;
  std::vector<std::string_view> directives;  // line markers and pragmas, without their line ends

  /// Empty before the first token and after the last.
  std::string_view at(size_t index) const { return index < tokens.size() ? tokens[index].text : std::string_view(); }
};

/// The result points into `text`. Nothing if its brackets don't match.
std::optional<Preprocessed> read_preprocessed(std::string_view text, const OriginOf& origin_of);

}  // namespace cuext
