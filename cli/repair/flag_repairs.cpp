#include "cli/repair/flag_repairs.hpp"

#include "cli/pairing/arch_selection.hpp"
#include "cli/repair/repair_rules.hpp"
#include "cli/repair/rewrite.hpp"
#include "probes/binary/fatbin.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/compiler_args.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

std::string raised(const std::string& standard, int oldest) {
  if (standard_year(standard).value_or(oldest) >= oldest) return standard;
  return fmt::format("{}++{}", standard.starts_with("gnu") ? "gnu" : "c", oldest);
}

/// Has `change` replace the word that follows each `marker`.
std::string replace_words(std::string text, const std::string& marker, const char* letters,
                          const std::function<std::string(const std::string&)>& change) {
  for (size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + 1)) {
    const size_t start = at + marker.size();
    const size_t length = text.find_first_not_of(letters, start) - start;
    text.replace(start, length, change(text.substr(start, length)));
  }
  return text;
}

std::optional<Finding> raise_standard(Strings& flags, int oldest, const std::string& owner) {
  Strings rest = flags;
  const Strings given = take_option(rest, {"-std", "--std"});
  if (given.empty() || raised(given.back(), oldest) == given.back()) return std::nullopt;
  flags = rest;
  flags.push_back("-std=" + raised(given.back(), oldest));
  return warning("cxx-standard-too-old",
                 fmt::format("{} asks for -std={}, too old for this torch and toolkit; cuext uses C++{}", owner,
                             given.back(), oldest));
}

/// The archs to build for, given the project's own `usable` ones.
Archs settle_archs(const Archs& usable, const Archs& wanted, bool wanted_by_default) {
  // A build of the project's own that names just the GPU which it was shown has made no choice.
  const bool is_shown = usable.size() == 1 && std::to_string(usable[0].capability) == env_var(kShownGpuVariable);
  if (wanted_by_default && !usable.empty() && !is_shown) return usable;  // the project knows better than a guess
  Archs archs = wanted;
  if (wanted_by_default && is_shown)
    std::erase_if(archs, [&](const Arch& arch) { return arch.capability < usable[0].capability; });
  if (archs.empty()) return usable;
  for (Arch& arch : archs) {
    for (const Arch& own : usable) {  // code written for sm_90a does not compile for plain sm_90
      const bool is_of_family = own.suffix == "f" && own.runs_on(arch.capability);
      if ((own.capability == arch.capability || is_of_family) && arch.suffix.empty()) arch.suffix = own.suffix;
    }
  }
  return merged(archs);
}

void repair_archs(RepairedCommand& result, const CompileCommand& command, const Pairing& pairing) {
  Strings& flags = result.options.flags;
  Strings rest = flags;
  result.pinned =
      command.keeps_usable_archs ? take_arch_flags(rest) : take_project_archs(rest, command.arch_list, pairing.toolkit);
  const Archs usable = drop_archs(result.pinned, pairing.toolkit, command.owner, result.findings);
  const bool is_named_by_word = result.pinned.empty() && rest != flags;  // -arch=native, -arch=all
  if (command.keeps_usable_archs && (is_named_by_word || (!usable.empty() && usable == result.pinned))) return;
  flags = rest;
  result.archs = settle_archs(usable, pairing.archs, pairing.default_archs);
}

void repair_compression(RepairedCommand& result, const std::string& owner, const Pairing& pairing) {
  if (can_read_zstd(pairing) || !take_compression(result.options.flags)) return;
  if (pairing.toolkit.version >= Version{12, 8}) result.options.flags.emplace_back("--compress-mode=speed");  // LZ4
  result.findings.push_back(
      note("project-flags-replaced",
           fmt::format("{} is built without its --compress-mode, which a driver for CUDA {} can't read", owner,
                       pairing.driver.release()))
          .with_fix("None is needed.")
          .needing_no_action());
}

/// Puts torch's pybind11 before a copy of the project's that is too old for this Python.
void repair_pybind11(RepairedCommand& result, const RepairContext& context) {
  Strings& folders = result.options.include_dirs;
  const auto has_copy = [&](const std::string& folder) { return is_folder(context.root / folder / "pybind11/detail"); };
  const auto first = std::find_if(folders.begin(), folders.end(), has_copy);
  if (first == folders.end() || same_file(context.root / *first, context.torch_headers)) return;
  const Version own = pybind11_in(context.root / *first);
  const Version torchs = pybind11_in(context.torch_headers);
  const std::vector<Pybind11Limit>& rows = repairs_preset().pybind11;
  const auto rules_out = [&](const Pybind11Limit& row) { return row.python.holds(context.python) && own < row.oldest; };
  if (own >= torchs || std::none_of(rows.begin(), rows.end(), rules_out)) return;

  const fs::path folder = plain_folder("shims") / sha256(context.torch_headers.string()).substr(0, 16);
  fs::create_directories(folder);
  try_link(context.torch_headers / "pybind11", folder / "pybind11");  // it may exist
  folders.insert(folders.begin(), folder);
  result.findings.push_back(warning(
      "pybind11-too-old", fmt::format("the project's pybind11 {} is too old for Python {}; cuext uses torch's {}",
                                      own.release(), context.python.release(), torchs.release())));
}

}  // namespace

Archs take_project_archs(Strings& flags, const std::string& listed, const Toolkit& toolkit) {
  Strings rest = flags;
  const Strings words = take_option(rest, {"-arch", "--gpu-architecture"});
  Archs archs = take_arch_flags(flags);
  const std::vector<int>& known = toolkit.capabilities;
  if (!known.empty() && (has(words, "all") || has(words, "all-major"))) {
    for (const int capability : known) {
      if (has(words, "all") || capability % 10 == 0 || capability == known.front())
        archs.push_back({capability, "", capability == std::max(known.front(), known.back() / 10 * 10)});
    }
  }
  return archs.empty() ? parse_archs_if_any(listed) : merged(archs);
}

bool can_read_zstd(const Pairing& pairing) { return !pairing.driver.known() || pairing.driver >= kCudaOfZstd; }

bool take_compression(Strings& flags) {
  const Strings before = flags;
  take_option(flags, {"--compress-mode", "-compress-mode"});
  for (size_t i = flags.size(); i-- > 0;) {  // the same, handed to fatbinary
    if (!contains(flags[i], "-compress-mode") && !contains(flags[i], "-compress-algo")) continue;
    const auto at = flags.begin() + static_cast<long>(i);
    const bool has_prefix = i > 0 && has(Strings{"-Xfatbin", "--fatbin-options"}, flags[i - 1]);
    flags.erase(has_prefix ? at - 1 : at, at + 1);
    if (has_prefix) --i;
  }
  return flags != before;
}

Archs drop_archs(const Archs& pinned, const Toolkit& toolkit, const std::string& owner, Findings& findings) {
  Archs usable;
  Archs dropped;
  for (const Arch& arch : pinned) (supports(toolkit, arch) ? usable : dropped).push_back(arch);
  if (dropped.empty()) return usable;
  const auto is_plain_arch = [](const Arch& arch) { return arch.suffix.empty(); };
  const auto is_for_later_gpus = [](const Arch& arch) { return arch.ptx && arch.suffix.empty(); };
  const auto newest = std::find_if(usable.rbegin(), usable.rend(), is_plain_arch);
  if (newest != usable.rend() && std::any_of(dropped.begin(), dropped.end(), is_for_later_gpus) &&
      std::none_of(usable.begin(), usable.end(), is_for_later_gpus)) {
    newest->ptx = true;
  }
  findings.push_back(
      warning("arch-unsupported-by-nvcc", fmt::format("{} asks for {}, which nvcc {} lacks; cuext leaves that out",
                                                      owner, join(arch_names(dropped), " "), toolkit.version.release()))
          .with_fix("Remove it from the project, so that pip can build it too."));
  return usable;
}

std::string repair_script(const std::string& text, const Pairing& pairing) {
  const int oldest = pairing.toolkit.capabilities.empty() ? 0 : pairing.toolkit.capabilities.front();
  const auto at_least_oldest = [&](const std::string& number) {
    return parse_number(number).value_or(oldest) < oldest ? std::to_string(oldest) : number;
  };
  std::string result;
  for (size_t start = 0; start < text.size();) {
    std::string line = text.substr(start, std::min(text.find('\n', start), text.size()) - start + 1);
    start += line.size();
    for (const char* marker : {"-std=", "/std:"}) {
      line = replace_words(line, marker, "cgnu+0123456789xyza", [&](const std::string& standard) {
        return raised(standard, pairing.limits.oldest_standard);
      });
    }
    for (const char* marker : {"=compute_", "=sm_", "[compute_", "[sm_", ",compute_", ",sm_"}) {
      line = replace_words(line, marker, "0123456789", at_least_oldest);
    }
    for (const std::string& quoted : contains(line, "TORCH_CUDA_ARCH_LIST") ? split(line, "\"'") : Strings{}) {
      const Archs listed = contains(quoted, ".") ? parse_archs_if_any(quoted) : Archs{};
      Archs archs = listed;
      for (Arch& arch : archs) arch.capability = std::max(arch.capability, oldest);
      if (archs != listed) line = replace_all(line, quoted, join(arch_names(merged(archs)), ";"));
    }
    result += line;
  }
  return result;
}

RepairedCommand repair_command(const CompileCommand& command, const RepairContext& context) {
  const Pairing& pairing = context.pairing;
  RepairedCommand result{command.options};
  if (command.needs_standard) {
    if (auto finding = raise_standard(result.options.flags, pairing.limits.oldest_standard, command.owner))
      result.findings.push_back(*finding);
  }
  if (command.is_cuda) {
    repair_archs(result, command, pairing);
    repair_compression(result, command.owner, pairing);
  }
  if (command.uses_pybind11) repair_pybind11(result, context);
  return result;
}

}  // namespace cuext
