#include "probes/binary/receipt.hpp"

#include "probes/support/files.hpp"

namespace cuext {

std::vector<FoundReceipt> find_receipts(const Strings& folders) {
  std::vector<FoundReceipt> found;
  for (const std::string& folder : folders) {
    for (const fs::path& entry : list_folder(folder)) {
      if (entry.extension() != ".dist-info" || !is_file(entry / kReceiptName)) continue;
      const std::optional<Receipt> receipt = read_as<Receipt>(read_json(entry / kReceiptName));
      if (receipt && receipt->schema == Receipt::kSchema) found.push_back({entry / kReceiptName, *receipt});
    }
  }
  return found;
}

}  // namespace cuext
