// Where a copy of a module came from, as its installer's records and its own text tell.
#pragma once

#include "probes/installed/receipt.hpp"
#include "probes/machine/python.hpp"

namespace cuext {

struct Copy {
  enum class Kind { kInstalled, kEditable, kInPlace, kOnPath, kJit };

  fs::path file;
  Kind kind = Kind::kOnPath;
  std::string distribution{};  // its name and version
  std::string installer{};
  std::string source{};        // the folder, URL or bundled extension that it was installed from
  std::string torch_pin{};     // the exact version that its metadata asks for
  std::string written_hash{};  // the file's SHA-256 and size when it was put there, as far as they were recorded
  std::optional<long> written_size{};
  fs::path built_in{};  // the project, if cuext built it in place

  std::string kind_name() const;
};

/// Reads the installers' records once, however many copies it is asked about.
class CopyTracer {
 public:
  /// `folders` are those from which programs start.
  CopyTracer(const Python& python, Strings folders) : python_(python), folders_(std::move(folders)) {}

  Copy trace(const fs::path& file, const std::string& module);

 private:
  /// The .dist-info that lists `file`; empty if none does.
  fs::path owner_of(const fs::path& root, const fs::path& file);
  bool trace_editable(Copy& copy);
  void trace_in_place(Copy& copy);
  const std::vector<FoundReceipt>& receipts_in(const fs::path& root);

  const Python& python_;
  Strings folders_;
  std::map<std::pair<fs::path, fs::path>, std::map<std::string, fs::path>> owners_;  // by root and extension
  std::map<fs::path, std::vector<FoundReceipt>> receipts_;                           // by root
  std::optional<std::vector<std::pair<fs::path, std::string>>> editables_;           // each record, and its source
};

/// The path or URL that a distribution was installed from; empty for one from an index.
std::string source_in(const fs::path& dist_info);

/// The record of each in the environment, and its project.
std::vector<std::pair<fs::path, std::string>> editable_installs(const Python& python);

/// The top-level names of each distribution that has several, as a binary and the package that wraps it.
std::vector<Strings> names_installed_together(const Python& python);

}  // namespace cuext
