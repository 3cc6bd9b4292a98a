// Reading the data files under presets/ into structs. Each has one loader, which keeps its struct in a static.
#pragma once

#include <functional>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "probes/util/text.hpp"
#include "probes/util/version.hpp"

namespace cuext {

/// One table of a preset, while it is being loaded. A mistake in the file throws std::logic_error.
class PresetTable {
 public:
  /// Calls `read` with the top table of `toml`, then refuses any key that `read` did not ask for.
  static void read(std::string_view name, std::string_view toml, const std::function<void(const PresetTable&)>& read);

  bool has(std::string_view key) const;
  /// Sorted.
  Strings keys() const;

  // These must be there.
  std::string text(std::string_view key) const;
  PresetTable table(std::string_view key) const;
  template <typename Enum>
  Enum choice(std::string_view key, std::initializer_list<std::pair<std::string_view, Enum>> choices) const {
    const std::string given = text(key);
    for (const auto& [name, value] : choices) {
      if (name == given) return value;
    }
    fail(key, "can't be " + given);
  }

  // These are empty, 0 or false if the key is absent.
  std::string optional_text(std::string_view key) const;
  int number(std::string_view key) const;
  bool flag(std::string_view key) const;
  Version version(std::string_view key) const;
  VersionRange range(std::string_view key) const;
  /// One string stands for a list of one.
  Strings texts(std::string_view key) const;
  std::vector<Strings> text_lists(std::string_view key) const;
  std::vector<int> numbers(std::string_view key) const;
  /// A string in the list stands for a table that has it as its `text`.
  std::vector<PresetTable> rows(std::string_view key) const;

  /// A row that states a fact must say under `source` where that is known from.
  void require_source() const;
  [[noreturn]] void fail(std::string_view key, const std::string& problem) const;

 private:
  struct File;

  PresetTable(File& file, const nlohmann::json& table) : file_(&file), table_(&table) {}
  const nlohmann::json* find(std::string_view key) const;
  template <typename T>
  T get(std::string_view key) const;
  void refuse_unread_keys() const;

  File* file_;
  const nlohmann::json* table_;
};

/// Reads presets/`name`.toml.
void read_preset(const std::string& name, const std::function<void(const PresetTable&)>& read);

template <typename Preset>
Preset load_preset(const std::string& name, Preset (*read)(const PresetTable&)) {
  Preset preset;
  read_preset(name, [&](const PresetTable& table) { preset = read(table); });
  return preset;
}

}  // namespace cuext
