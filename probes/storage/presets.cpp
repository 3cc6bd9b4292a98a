#include "probes/storage/presets.hpp"

#include <stdexcept>
#include <unordered_set>

#include "probes/storage/embedded.hpp"
#include "probes/storage/json.hpp"

namespace cuext {

struct PresetTable::File {
  std::string_view name;
  std::unordered_set<const Json*> asked_for{};
};

void PresetTable::fail(std::string_view key, const std::string& problem) const {
  throw std::logic_error(fmt::format("{}: {} {}", file_->name, key, problem));
}

void PresetTable::require_source() const {
  if (text("source").empty()) fail("source", "is empty");
}

bool PresetTable::has(std::string_view key) const {
  return table_->is_string() ? key == "text" : table_->contains(std::string(key));
}

const Json* PresetTable::find(std::string_view key) const {
  if (!has(key)) return nullptr;
  const Json* value = table_->is_string() ? table_ : &table_->at(std::string(key));
  file_->asked_for.insert(value);
  return value;
}

template <typename T>
T PresetTable::get(std::string_view key) const {
  const Json* value = find(key);
  std::optional<T> result = value == nullptr ? T{} : read_as<T>(*value);
  if (!result) fail(key, "has the wrong type");
  return std::move(*result);
}

void PresetTable::refuse_unread_keys() const {
  if (!table_->is_structured()) return;
  for (auto member = table_->begin(); member != table_->end(); ++member) {
    if (table_->is_object() && !file_->asked_for.contains(&*member)) fail(member.key(), "is not a known key");
    PresetTable(*file_, *member).refuse_unread_keys();
  }
}

void PresetTable::read(std::string_view name, std::string_view toml,
                       const std::function<void(const PresetTable&)>& read) {
  const Json json = parse_toml(toml);
  File file{name};
  const PresetTable top(file, json);
  if (top.number("schema") != 1) top.fail("schema", "must be 1");
  read(top);
  top.refuse_unread_keys();
}

Strings PresetTable::keys() const {
  Strings names;
  for (const auto& member : table_->get_ref<const Json::object_t&>()) names.push_back(member.first);
  return names;
}

std::string PresetTable::text(std::string_view key) const {
  if (!has(key)) fail(key, "is missing");
  return optional_text(key);
}

PresetTable PresetTable::table(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr || !value->is_object()) fail(key, "must be a table");
  return {*file_, *value};
}

std::string PresetTable::optional_text(std::string_view key) const { return get<std::string>(key); }

int PresetTable::number(std::string_view key) const { return get<int>(key); }

bool PresetTable::flag(std::string_view key) const { return get<bool>(key); }

Version PresetTable::version(std::string_view key) const {
  const Version version = Version::parse(optional_text(key));
  if (has(key) && !version.known()) fail(key, "is not a version");
  return version;
}

VersionRange PresetTable::range(std::string_view key) const { return VersionRange::parse(optional_text(key)); }

Strings PresetTable::texts(std::string_view key) const {
  const Json* value = find(key);
  return value != nullptr && value->is_string() ? Strings{text(key)} : get<Strings>(key);
}

std::vector<Strings> PresetTable::text_lists(std::string_view key) const { return get<std::vector<Strings>>(key); }

std::vector<int> PresetTable::numbers(std::string_view key) const { return get<std::vector<int>>(key); }

std::vector<PresetTable> PresetTable::rows(std::string_view key) const {
  std::vector<PresetTable> tables;
  const Json* list = find(key);
  if (list == nullptr) return tables;
  if (!list->is_array()) fail(key, "must be a list");
  for (const Json& row : *list) tables.push_back({*file_, row});
  return tables;
}

void read_preset(const std::string& name, const std::function<void(const PresetTable&)>& read) {
  const std::string file = "presets/" + name + ".toml";
  PresetTable::read(file, embedded_file(file), read);
}

}  // namespace cuext
