#include "cli/repair/module_repairs.hpp"

#include <algorithm>

#include "probes/machine/compilers.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/source/source_uses.hpp"
#include "probes/util/compiler_args.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// Leaves exactly one -std, at the end. The pairing's `usual` one takes the place of torch's.
void name_standard(CompileOptions& options, int usual) {
  const Strings given = take_option(options.flags, {"-std", "--std"});
  Strings declared = options.declared;
  const bool is_declared = !given.empty() && has(take_option(declared, {"-std", "--std"}), given.back());
  options.flags.push_back("-std=" + (is_declared ? given.back() : fmt::format("c++{}", usual)));
}

/// Toolkits from wheels may lack the library that does it.
bool can_optimise_at_link_time(const Toolkit& toolkit) {
  return is_file(toolkit.root / "nvvm/lib64" / shared_library_name("nvvm"));
}

/// Leaves -dlto only in the link, since nvcc takes the request for sources from their archs.
void settle_lto(Repaired& result, const Toolkit& toolkit) {
  Extension& extension = result.extension;
  const bool is_asked =
      std::erase(extension.nvcc.flags, "-dlto") > 0 || contains(join(extension.nvcc.flags, " "), "lto_");
  if (!can_optimise_at_link_time(toolkit)) std::erase(extension.device_link_flags, "-dlto");
  result.uses_lto = is_asked && has(extension.device_link_flags, "-dlto");
  if (!is_asked || result.uses_lto) return;
  const bool is_linked = !extension.device_link_flags.empty();
  result.findings.push_back(
      warning("project-flags-replaced", extension.name + " is built without link-time optimisation of its GPU code",
              {is_linked ? "this toolkit has no nvvm/lib64/libnvvm.so" : "setup.py asks for no device link"})
          .with_fix(is_linked ? "Build with a whole CUDA toolkit." : "Give its CUDAExtension dlink=True."));
}

/// A header that only nvcc was told where to find is lacking on a machine that does not have it among the system's.
void share_include_dirs(Repaired& result, const RepairContext& context) {
  Extension& extension = result.extension;
  Strings& folders = extension.cxx.include_dirs;
  Strings others = extension.nvcc.include_dirs;
  std::erase_if(others, [&](const std::string& folder) { return has(folders, folder); });
  if (others.empty()) return;
  Strings sources = extension.sources;
  std::erase_if(sources, is_cuda_source);
  Strings own = folders;
  std::erase_if(own, [](const fs::path& folder) { return folder.is_absolute(); });
  Strings searched = system_include_dirs();
  append(searched, folders);
  for (const std::string& file : included_files(context.root, sources, own)) {
    for (const auto& [header, use] : find_uses(read_file(context.root / file).value_or("")).includes) {
      const std::string& name = header;
      const auto holds_it = [&](const fs::path& folder) { return is_file(context.root / folder / name); };
      const auto other = std::find_if(others.begin(), others.end(), holds_it);
      if (use.conditional || other == others.end() || holds_it(fs::path(file).parent_path()) ||
          std::any_of(searched.begin(), searched.end(), holds_it)) {
        continue;
      }
      folders.push_back(*other);
      searched.push_back(*other);
      result.findings.push_back(
          warning(
              "project-flags-replaced",
              fmt::format("{} needs {}, whose folder only nvcc is given; cuext gives it to both compilers", file, name))
              .with_fix(fmt::format("Move {} to the extension's include_dirs, so that pip can build it too.", *other)));
    }
  }
}

/// From CUDA 13 on, a kernel's template is private to its file, unless nvcc is told otherwise.
void share_kernel_templates(Repaired& result, const RepairContext& context) {
  static const Pattern instance(R"((?m)^\s*template\s+(void\s+)?__global__\b)");
  Extension& extension = result.extension;
  if (context.pairing.toolkit.version.major < 13 || contains(join(extension.nvcc.flags, " "), "template-stub")) return;
  const auto instantiates = [&](const std::string& source) {
    return is_cuda_source(source) && instance.is_in(read_file(context.root / source).value_or(""));
  };
  if (std::any_of(extension.sources.begin(), extension.sources.end(), instantiates))
    extension.nvcc.flags.emplace_back("-static-global-template-stub=false");
}

/// Since CUDA 12.9, NVTX is only its headers.
void drop_nvtx_library(Repaired& result, const Toolkit& toolkit) {
  Strings& flags = result.extension.link_flags;
  if (toolkit.version < Version{12, 9} || !has(flags, "-lnvToolsExt")) return;
  std::replace(flags.begin(), flags.end(), std::string("-lnvToolsExt"), std::string("-ldl"));
  result.findings.push_back(
      warning("project-flags-replaced", result.extension.name + " links nvToolsExt, which is gone; cuext leaves it out")
          .with_fix("Take it out of the libraries, so that pip can build it too."));
}

}  // namespace

Repaired repair(const Extension& extension, const RepairContext& context, bool repairs) {
  const Pairing& pairing = context.pairing;
  Repaired result{extension, {}, {}};
  Strings& nvcc = result.extension.nvcc.flags;
  Strings& device_link = result.extension.device_link_flags;
  if (!extension.is_plain) name_standard(result.extension.cxx, pairing.limits.usual_standard);
  name_standard(result.extension.nvcc, pairing.limits.usual_standard);
  take_arch_flags(device_link);

  settle_lto(result, pairing.toolkit);

  if (repairs) {
    const RepairedCommand host =
        repair_command({extension.name, false, result.extension.cxx, "", !extension.is_plain}, context);
    const RepairedCommand cuda =
        repair_command({extension.name, true, result.extension.nvcc, extension.arch_list}, context);
    result.extension.cxx = host.options;
    result.extension.nvcc = cuda.options;
    result.archs = *cuda.archs;
    share_include_dirs(result, context);
    share_kernel_templates(result, context);
    drop_nvtx_library(result, pairing.toolkit);
    if (!can_read_zstd(pairing)) take_compression(device_link);
    for (const Finding& finding : host.findings) {
      const auto is_alike = [&](const Finding& other) { return other.id == finding.id; };
      if (std::none_of(cuda.findings.begin(), cuda.findings.end(), is_alike)) result.findings.push_back(finding);
    }
    append(result.findings, cuda.findings);
    if (const Archs& pinned = cuda.pinned; !pinned.empty() && (pinned != result.archs || pinned != pairing.archs)) {
      result.findings.push_back(
          note(
              "project-flags-replaced",
              fmt::format("{} asks for the archs {}; it is built for {}", extension.name, join(arch_names(pinned), " "),
                          pinned == result.archs ? "those" : join(arch_names(result.archs), " ")))
              .needing_no_action());
      if (pinned == result.archs) result.findings.back().fix = "None is needed. --arch chooses others.";
    }
  } else {
    result.archs = take_project_archs(nvcc, extension.arch_list, pairing.toolkit);
    if (result.archs.empty()) result.archs = pairing.archs;
  }

  const std::optional<std::string> ccbin = take_ccbin(nvcc);
  if (ccbin && !same_file(find_program(*ccbin).value_or(*ccbin), pairing.compiler.path)) {
    result.findings.push_back(
        note("project-flags-replaced", fmt::format("{} asks for the host compiler {}; it is built with {}",
                                                   extension.name, *ccbin, pairing.compiler.path))
            .for_diagnosis());
  }
  return result;
}

}  // namespace cuext
