#include "cli/build/target_gpu.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/build/libraries.hpp"
#include "cli/repair/flag_repairs.hpp"
#include "cli/toolchain/exports.hpp"
#include "probes/platform/shell.hpp"
#include "probes/storage/safe_symlink.hpp"

namespace cuext {
namespace {

/// Answers --query-gpu for the GPU that setup.py is shown, and is otherwise that of a machine with none.
fs::path nvidia_smi_for(int capability) {
  const std::string script =
      fmt::format(R"(case "$*" in *--query-gpu*) ;; *) echo 'No devices were found'; exit 6;; esac
fields=$(echo "$*" | sed 's/.*--query-gpu[= ]\([^ ]*\).*/\1/; s/,/, /g')
case "$*" in *noheader*) ;; *) echo "$fields";; esac
echo "$fields" | sed 's/[a-z_.]*name/CUEXT/g; s/compute_cap/{}/g; s/index/0/g; s/count/1/g; s/[a-z][a-z_.]*/[N\/A]/g')",
                  Arch{capability}.name());
  return write_script(plain_folder("shims") / fmt::format("gpu-{}", capability) / "nvidia-smi", script);
}

void show_only(RecipeRequest& request, int capability, bool is_default) {
  request.capability = capability;
  request.gpus.clear();
  request.env["CUDA_VISIBLE_DEVICES"] = "";
  request.env["PATH"] =
      fmt::format("{}:{}", nvidia_smi_for(capability).parent_path(), request.env["PATH"].value_or(""));
  if (!is_default) return;
  request.env["TORCH_CUDA_ARCH_LIST"] = std::nullopt;
  request.env[kShownGpuVariable] = std::to_string(capability);
}

Archs archs_of(const Extension& extension, const Pairing& pairing) {
  Strings flags = extension.nvcc.flags;
  return take_project_archs(flags, extension.arch_list, pairing.toolkit);
}

class ProjectReader {
 public:
  ProjectReader(const Target& target, const BuildContext& context)
      : target_(target), context_(context), pairing_(context.pairing) {}

  Projects read() {
    std::optional<Projects> with_list;
    std::optional<Projects> without = read_for_oldest(with_list);
    if (!without && !with_list) throw Stop(failures_[0]);
    if (!without) return std::move(*with_list);
    Projects projects = std::move(*without);
    std::vector<Extension>& extensions = projects.front().recipe.extensions;
    const auto names_archs = [&](const Extension& extension) { return !archs_of(extension, pairing_).empty(); };
    const bool compares = std::any_of(extensions.begin(), extensions.end(), names_archs);
    std::optional<Projects> other;
    for (size_t i = pairing_.archs.size() - 1; compares && !other && i > oldest_; --i) other = attempt(from(i));
    for (size_t i = 0; i < extensions.size(); ++i) {
      const std::vector<Extension>& twins = other ? other->front().recipe.extensions : extensions;
      const Archs own = archs_of(extensions[i], pairing_);
      const Archs twin = i < twins.size() ? archs_of(twins[i], pairing_) : Archs{};
      if (own.empty() ? oldest_ > 0 : own != twin) widen(extensions[i], own, twin);
    }
    return projects;
  }

 private:
  /// The pairing without its first `count` archs. setup.py is shown the oldest that is left.
  Pairing from(size_t count) const {
    Pairing pairing = pairing_;
    pairing.archs.erase(pairing.archs.begin(), pairing.archs.begin() + static_cast<long>(count));
    return pairing;
  }

  std::optional<Projects> attempt(const Pairing& pairing) {
    try {
      Projects one;
      one.emplace_back(target_, context_.request, context_.machine, pairing);
      return one;
    } catch (const BadInput& refusal) {
      if (failures_.empty()) throw;
      failures_.push_back(refusal.finding);
    } catch (const LacksLibrary&) {
      throw;
    } catch (const Stop& stop) {
      if (stop.finding.id == "setup-timeout") throw;
      failures_.push_back(stop.finding);
    }
    return std::nullopt;
  }

  /// What setup.py derives from the oldest GPU, such as a macro, holds for all. But it may refuse that GPU, or insist
  /// on TORCH_CUDA_ARCH_LIST, which `with_list` is read with.
  std::optional<Projects> read_for_oldest(std::optional<Projects>& with_list) {
    std::optional<Projects> projects = attempt(pairing_);
    if (projects) return projects;
    Pairing listed = pairing_;
    listed.default_archs = false;
    with_list = attempt(listed);
    if (!with_list && failures_[1].summary == failures_[0].summary) return std::nullopt;  // no GPU has a part in it
    while (!projects && ++oldest_ < pairing_.archs.size()) projects = attempt(from(oldest_));
    return projects;
  }

  /// Leaves the archs that it names whatever the GPU is, and adds the pairing's from its oldest on.
  void widen(Extension& extension, const Archs& own, const Archs& twin) const {
    Archs archs = from(oldest_).archs;
    if (!own.empty()) std::erase_if(archs, [&](const Arch& arch) { return arch.capability < own.front().capability; });
    std::copy_if(own.begin(), own.end(), std::back_inserter(archs), [&](const Arch& arch) { return has(twin, arch); });
    take_arch_flags(extension.nvcc.flags);
    extension.arch_list = join(arch_names(merged(archs)), ";");
  }

  const Target& target_;
  const BuildContext& context_;
  const Pairing& pairing_;
  size_t oldest_ = 0;  // the first of the pairing's archs that setup.py accepts
  Findings failures_;
};

}  // namespace

void ignore_gpus(RecipeRequest& request, const Pairing& pairing) {
  if (!pairing.ignores_gpus) return;
  show_only(request, (pairing.default_archs ? pairing.archs.front() : pairing.archs.back()).capability,
            pairing.default_archs);
}

FingerprintPart shown_gpu_line(const RecipeRequest& request) {
  if (!request.env.contains(kShownGpuVariable)) return {};
  return {{kShownGpuKey, Arch{request.capability}.name()}};
}

void show_gpu_as_for(RecipeRequest& request, const Fingerprint& built, const Archs& archs) {
  const auto line = built.provenance.find(kShownGpuKey);
  const Archs shown = line == built.provenance.end() ? Archs{} : parse_archs_if_any(line->second);
  if (!shown.empty()) {
    show_only(request, shown[0].capability, true);
  } else if (built.provenance.contains(kForWheel) && !archs.empty()) {
    show_only(request, archs.back().capability, false);
  }
}

Projects read_project(const Target& target, const BuildContext& context) {
  if (context.pairing.ignores_gpus && context.pairing.default_archs) return ProjectReader(target, context).read();
  Projects one;
  one.emplace_back(target, context.request, context.machine, context.pairing);
  return one;
}

}  // namespace cuext
