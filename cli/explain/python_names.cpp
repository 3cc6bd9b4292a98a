#include "cli/explain/python_names.hpp"

#include "cli/explain/logs_preset.hpp"
#include "probes/project/known_packages.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

constexpr size_t kLongestMessage = 300;

/// Without what wrapping adds. The quotes stay, as they end a name.
std::string unwrapped(std::string_view text) {
  std::string result(text);
  for (const char* quote : {"\"", "`", "‘", "’", "“", "”"}) result = replace_all(result, quote, "'");
  std::erase_if(result, [](char c) { return c <= ' ' || c > '~' || c == '\\'; });
  return result;
}

MissingName module_named(const std::string& dotted) {
  const size_t dot = dotted.rfind('.');
  if (dot == std::string::npos) return {"", dotted, true};
  return {dotted.substr(0, dot), dotted.substr(dot + 1), true};
}

bool holds_extension(const std::string& module) {
  return logs_preset().modules.packages.is_in(module) ||
         known_packages().is_extension(known_packages().listed_part(module));
}

}  // namespace

MissingName MissingName::at(std::string_view before, std::string_view from) {
  const std::string start = unwrapped(before.substr(before.size() - std::min(before.size(), kLongestMessage)));
  const std::string text = start + unwrapped(from.substr(0, kLongestMessage));
  const auto groups = [&](const Pattern& pattern) {
    for (auto match = pattern.find(text); match && match->start <= start.size();
         match = pattern.find(text, match->end)) {
      if (match->end > start.size()) return pattern.groups(match->in(text));
    }
    return Strings{};
  };
  static const Pattern module(R"(Nomodulenamed'+([\w.]+)')");
  static const Pattern imported(
      R"(cannotimportname'+(\w+)'+(?:from(?:partiallyinitializedmodule)?'+([\w.]+)'+(\(unknownl)?)?)");
  static const Pattern attribute(R"(module'+([\w.]+)'+hasnoattribute'+(\w+)')");
  static const Pattern variable(R"(name'+(\w+)'+isnotdefined)");
  static const Pattern of_numpy(R"('np\.(\w+)'wasremoved)");
  static const Pattern unquoted(R"(^(?:No module named|cannot import name) ([\w.]+))");  // as from Python 2
  if (const Strings found = groups(module); !found.empty()) return module_named(found[0]);
  if (const Strings found = groups(imported); !found.empty()) {
    // Python has found only a folder of that name.
    return !found[2].empty() && holds_extension(found[1]) && !contains(found[1], ".") ? module_named(found[1])
                                                                                      : MissingName{found[1], found[0]};
  }
  if (const Strings found = groups(attribute); !found.empty()) return {found[0], found[1]};
  if (const Strings found = groups(variable); !found.empty()) return {"", found[0]};
  if (const Strings found = groups(of_numpy); !found.empty()) return {"numpy", found[0]};
  const Strings found = unquoted.groups(from.substr(0, kLongestMessage));
  return found.empty() ? MissingName{} : module_named(found[0]);
}

bool MissingName::is_extension() const {
  const ModuleNames& modules = logs_preset().modules;
  if (name.empty() || modules.others.is_in(dotted()) || removed() != nullptr) return false;
  if (is_module && holder.empty() && holds_extension(name)) return true;
  if (is_module && name == "version" && holds_extension(holder)) return true;  // which its build writes
  // A package that is there and lacks a module of Python code is another version, unless the table has that module.
  const std::string listed = known_packages().listed_part(dotted());
  if (listed == dotted() && known_packages().is_extension(listed)) return true;
  return modules.compiled.is_in(name) || (is_module && modules.compiled_modules.is_in(name));
}

const RemovedName* MissingName::removed() const {
  const RemovedName* best = nullptr;
  const std::string full = dotted();
  for (const RemovedName& row : removed_names()) {
    const bool is_gone = row.function.empty() || row.function == "symeig";  // the others only take other arguments
    if (is_gone && row.name == full) return &row;
    if (is_gone && best == nullptr && full.starts_with(row.name + ".")) best = &row;
  }
  return best;
}

bool MissingName::is(SymptomRule::Check kind) const {
  using Check = SymptomRule::Check;
  if (name.empty()) return false;
  if (kind == Check::kExtension) return is_extension();
  if (kind == Check::kRemovedName) return removed() != nullptr;
  if (removed() != nullptr || is_extension()) return false;
  if (kind == Check::kOfTorch)
    return dotted().starts_with("torch.") && !logs_preset().modules.not_newer.is_in(dotted());
  const bool is_in_binary =
      !is_module && !contains(holder, ".") && !holder.starts_with('_') && module_named(holder).is_extension();
  if (kind == Check::kOfExtension) return !holder.empty() && (holds_extension(holder) || is_in_binary);
  return is_module && holder.empty() && !has(Strings{"torch", "setuptools"}, name);
}

}  // namespace cuext
