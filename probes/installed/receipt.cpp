#include "probes/installed/receipt.hpp"

#include "probes/platform/files.hpp"

namespace cuext {

void to_json(Json& json, const Receipt& receipt) {
  json = {{"schema", receipt.schema},
          {"name", receipt.name},
          {"source", receipt.source},
          {"modules", receipt.modules},
          {"files", receipt.files}};
  if (!receipt.in_place.empty()) json["in_place"] = receipt.in_place;
  if (!receipt.origin.empty()) json["origin"] = receipt.origin;
}

void from_json(const Json& json, Receipt& receipt) {
  json.at("schema").get_to(receipt.schema);
  json.at("name").get_to(receipt.name);
  json.at("source").get_to(receipt.source);
  json.at("modules").get_to(receipt.modules);
  json.at("files").get_to(receipt.files);
  json.value("in_place", Json::object()).get_to(receipt.in_place);
  receipt.origin = json.value("origin", "");
}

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
