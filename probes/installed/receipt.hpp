// cuext.json, which a build leaves in its .dist-info folder: which modules came from which project. It lets verify
// work without running setup.py, and a later build replace only what an earlier one wrote.
#pragma once

#include "probes/storage/json.hpp"

namespace cuext {

constexpr const char* kReceiptName = "cuext.json";

struct Receipt {
  static constexpr int kSchema = 1;

  int schema = kSchema;
  std::string name;    // of the distribution
  std::string source;  // the project's absolute path, or a bundled extension's name; in a wheel, only the latter
  Strings modules;
  std::map<std::string, std::string> files;       // the SHA-256 of each, by its path from the folder of the .dist-info
  std::map<std::string, std::string> in_place{};  // the file of each module, if they were put beside the sources
  std::string origin{};                           // the requirement that `source` was fetched for, if it was

  bool operator==(const Receipt&) const = default;
};
void to_json(Json& json, const Receipt& receipt);
void from_json(const Json& json, Receipt& receipt);

struct FoundReceipt {
  fs::path file;
  Receipt receipt;

  /// The folder on Python's path that the receipt's files are relative to.
  fs::path root() const { return file.parent_path().parent_path(); }
};

std::vector<FoundReceipt> find_receipts(const Strings& folders);

}  // namespace cuext
