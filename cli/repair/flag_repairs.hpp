// Bringing a project's flags into line with the pairing. Each change is reported; the project's files stay as they are.
#pragma once

#include "cli/pairing/pairing.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

struct RepairContext {
  const Pairing& pairing;
  fs::path root{};  // where relative paths start
  fs::path torch_headers{};
  Version python{};
};

/// One run of a compiler, whichever build system asks for it.
struct CompileCommand {
  std::string owner;  // the module or the source, for messages
  bool is_cuda = false;
  CompileOptions options;
  std::string arch_list{};     // the project's own TORCH_CUDA_ARCH_LIST
  bool needs_standard = true;  // other code may be of its time in ways that a newer standard refuses
  bool uses_pybind11 = true;
  bool keeps_usable_archs = false;  // rather than take the pairing's
};

struct RepairedCommand {
  CompileOptions options;
  Archs pinned{};                // by the project
  std::optional<Archs> archs{};  // to add; nothing if the flags keep their own
  Findings findings{};
};

/// Every repair of flags: the standard, the archs, compression and an old pybind11.
RepairedCommand repair_command(const CompileCommand& command, const RepairContext& context);

/// Removes the options that have nvcc compress GPU code with zstd. False if there are none.
bool take_compression(Strings& flags);
bool can_read_zstd(const Pairing& pairing);

/// Tells the launcher which GPU setup.py was shown, where that is not the one to build for.
constexpr const char* kShownGpuVariable = "CUEXT_SHOWN_GPU";

/// Removes nvcc's arch options from `flags`. Returns the archs that they name, `all` and `all-major` too; else those of
/// `listed`, the project's own TORCH_CUDA_ARCH_LIST.
Archs take_project_archs(Strings& flags, const std::string& listed, const Toolkit& toolkit);

/// Those of the `pinned` archs that the toolkit has; the PTX of the others is not lost. Adds a finding if it lacks one.
Archs drop_archs(const Archs& pinned, const Toolkit& toolkit, const std::string& owner, Findings& findings);

/// The same text with each such -std raised, and each such arch replaced by the toolkit's oldest: for a patch.
std::string repair_script(const std::string& text, const Pairing& pairing);

}  // namespace cuext
