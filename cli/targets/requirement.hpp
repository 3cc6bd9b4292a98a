// What pip takes as a requirement: a name with versions, a URL, or a path.
#pragma once

#include "cli/targets/pip.hpp"
#include "probes/project/known_packages.hpp"

namespace cuext {

struct Requirement {
  /// Who asks for it. A user who runs a command has agreed only to what is declared.
  enum class Source { kDeclared, kInstructions, kTable };

  std::string text;     // as it was written; it may hold a password
  std::string place{};  // "requirements.txt:12"
  fs::path base{};      // where a relative path starts
  Source source = Source::kDeclared;
  bool editable = false;
  bool is_for_conda = false;  // so its name may mean another package on PyPI

  Strings setup_args{};  // for its setup.py

  // Set by parse_requirements().
  std::string name{};  // in its normal spelling; empty for a URL or a path that gives none
  Strings extras{};
  std::string specifier{};  // "<2,>=1.20"
  std::string url{};        // or an absolute path

  /// For an installer: the name, the extras and `versions`.
  std::string with_specifier(const std::string& versions) const;
  /// For the user, without any password.
  std::string shown() const;
};

/// --index-url, --extra-index-url, --find-links or --no-index.
struct IndexOption {
  std::string flag;
  std::string value{};
  std::string place{};

  Strings words() const { return value.empty() ? Strings{flag} : Strings{flag, value}; }
};

struct Requirements {
  std::vector<Requirement> wanted{};
  std::vector<Requirement> constraints{};
  std::vector<IndexOption> indexes{};
};

/// True for a URL, also in git's short form for ssh.
bool is_url(const std::string& text);
/// True for the name of a wheel or of a source archive.
bool is_archive(const std::string& text);

struct MarkerValues {
  std::string python{};  // as "3.7", if it is not that of the pip
  Strings extras{};
};

/// Fills in the parts of each, and leaves out those whose markers don't hold. A mistake in a declared one throws
/// BadInput; any other is then taken for prose.
void parse_requirements(std::vector<Requirement>& requirements, const Pip& pip, const MarkerValues& values = {});

[[noreturn]] void refuse_line(const std::string& place, const std::string& problem);

}  // namespace cuext
