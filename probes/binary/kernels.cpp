#include "probes/binary/kernels.hpp"

#include "probes/binary/elf.hpp"
#include "probes/binary/linkage.hpp"
#include "probes/support/pattern.hpp"

namespace cuext {
namespace {

/// Without the bracketed group at its end, if it has one.
std::string_view without_group(std::string_view text, char open, char close) {
  int depth = 0;
  for (size_t i = text.ends_with(close) ? text.size() : 0; i-- > 0;) {
    depth += text[i] == close ? 1 : text[i] == open ? -1 : 0;
    if (depth == 0) return text.substr(0, i);
  }
  return text;
}

}  // namespace

std::set<std::string> kernel_symbols(const fs::path& library) {
  // In a cubin, each kernel has a section for its parameters.
  const Pattern entry(R"((\.nv\.constant0\.|\.entry )[A-Za-z_$][\w$]*)");
  std::set<std::string> symbols;
  each_section_named(library, ".nv_fatbin", [&](std::string_view code) {
    for (auto match = entry.find(code); match; match = entry.find(code, match->end)) {
      const std::string_view text = match->in(code);
      symbols.emplace(text.substr(text.find_last_of(". ") + 1));
    }
  });
  return symbols;
}

std::string function_name(std::string_view signature) {
  if (signature.ends_with(" const")) signature.remove_suffix(6);
  const std::string_view name = without_group(signature, '(', ')');
  int depth = 0;
  for (size_t i = name.size(); i-- > 0;) {
    depth += contains(">)]", name.substr(i, 1)) ? 1 : contains("<([", name.substr(i, 1)) ? -1 : 0;
    const bool ends_type = depth == 0 && contains(" *&", name.substr(i, 1));
    if (ends_type && !contains(name.substr(0, i), "operator")) return std::string(name.substr(i + 1));
  }
  return std::string(name);
}

std::string symbol_stem(const std::string& symbol) {
  const std::string name = function_name(demangle(symbol));
  const std::string_view plain = without_group(name, '<', '>');
  const std::string_view last = plain.substr(plain.rfind(':') + 1);
  const std::string stem = fmt::format("{}{}", last.size(), last);
  return contains(symbol, stem) ? stem : symbol;
}

}  // namespace cuext
