#include "cli/environment/torch_choice.hpp"

#include "cli/findings/finding.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/pairing/torch_builds.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/known_packages.hpp"
#include "probes/storage/presets.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

TorchReleases read_torch_releases(const PresetTable& file) {
  TorchReleases releases{file.version("usual"), {}, {}};
  const PresetTable on_pypi = file.table("on_pypi");
  for (const std::string& release : on_pypi.keys())
    releases.on_pypi[Version::parse(release)] = on_pypi.version(release);
  const PresetTable newest = file.table("newest_arch");
  for (const PresetTable& row : file.rows("older")) {
    for (const std::string& cuda : row.texts("cuda")) {
      Archs archs = parse_archs("3.7 5.0 6.0 7.0 7.5 8.0 8.6");
      const int last = parse_archs(newest.text(cuda)).at(0).capability;
      std::erase_if(archs, [&](const Arch& arch) { return arch.capability > last; });
      for (const std::string& release : row.texts("releases"))
        releases.older.push_back(
            {{Version::parse(release), Version::parse(cuda), archs}, "x86_64", row.range("python"), {}});
    }
  }
  return releases;
}

/// Those whose release has a version that `specifier` allows.
std::vector<PublishedTorch> allowed_builds(std::vector<PublishedTorch> rows, const std::string& specifier,
                                           const Pip& pip) {
  Strings versions;
  for (const PublishedTorch& row : rows) {
    for (const char* patch : {".0", ".1", ".2"}) versions.push_back(row.build.release.release() + patch);
  }
  Strings releases = pip.matching(specifier, versions);
  for (std::string& each : releases) each = Version::parse(each).release();
  std::erase_if(rows, [&](const PublishedTorch& row) { return !has(releases, row.build.release.release()); });
  return rows;
}

std::string hardware_of(const Driver& driver) {
  if (driver.gpus.empty()) return "this driver";
  const Gpu& gpu = driver.gpus[0];
  return fmt::format("the {} (compute capability {}){}", gpu.name, Arch{gpu.capability}.name(),
                     driver.cuda.empty() ? "" : " with a driver for CUDA " + driver.cuda);
}

std::string describe_build(const TorchBuild& build) {
  return fmt::format("torch {} for CUDA {} has code for {}", build.release.release(), build.cuda.release(),
                     join(arch_names(build.archs), ", "));
}

}  // namespace

const TorchReleases& torch_releases() {
  static const TorchReleases releases = load_preset("torch_releases", read_torch_releases);
  return releases;
}

Requirement for_cuda(Requirement requirement, const Version& cuda) {
  const auto cuda_of = [](const std::string& name) {
    return Version::parse(join(Pattern(R"(-cu(?:da)?(\d\d)(\d|x)$)").groups(name), "."));
  };
  if (!cuda_of(requirement.name).known() || cuda_of(requirement.name).major == cuda.major) return requirement;
  std::string best = requirement.name;
  const auto rank = [&](const std::string& name) {
    return std::pair(cuda_of(name).major <= cuda.major, cuda_of(name));
  };
  for (const std::string& name : known_packages().same_as(requirement.name)) {
    if (cuda_of(name).known() && rank(name) > rank(best)) best = name;
  }
  if (std::exchange(requirement.name, best) != best) requirement.specifier.clear();
  return requirement;
}

bool comes_with_torch(const std::string& name) {
  static const Pattern names(
      R"(^(torch|triton|pytorch-triton|cuda-toolkit|nvidia-(cu(blas|da|dnn|fft|file|rand|solver|sparse)|nccl|nvjitlink|nvtx|nvshmem).*)$)");
  return names.is_in(name);
}

std::string torch_index(const Version& release, const Version& cuda, const Machine& machine) {
  const std::map<Version, Version>& on_pypi = torch_releases().on_pypi;
  const auto next = on_pypi.upper_bound(release);
  const bool is_usual_processor = machine.host.processor.empty() || machine.host.processor == "x86_64";
  if (is_usual_processor && next != on_pypi.begin() && std::prev(next)->second == Version::parse(cuda.release()))
    return "";
  std::string index = env_var_if_set("CUEXT_TORCH_INDEX").value_or(packages_preset().torch_index);
  return index + (index.ends_with('/') ? "" : "/") + TorchBuild{release, cuda, {}}.variant();
}

std::string torch_fault(const Machine& machine) {
  if (!machine.torch) return "it is not installed";
  if (machine.torch->timed_out) throw Stop(*check_runtime(machine));  // it may well work
  if (!machine.torch->problem.empty()) return "it does not import: " + machine.torch->problem;
  const std::optional<TorchBuild> build = installed_torch_build(machine);
  if (!build) return "it was built without CUDA";
  return gpus_served(*build, machine.driver) ? "" : "it can't run on " + hardware_of(machine.driver);
}

TorchChoice choose_torch(const TorchWish& wish, const Version& python, const Machine& machine, const Pip& pip) {
  std::vector<PublishedTorch> all = packages_preset().torch;
  if (wish.as_pinned) append(all, torch_releases().older);
  std::erase_if(all, [&](const PublishedTorch& row) {
    return row.processor != machine.host.processor ||
           (machine.host.glibc.known() && !row.glibc.holds(machine.host.glibc));
  });
  const auto lacks_python = [&](const PublishedTorch& row) { return !row.python.holds(python); };
  const auto cannot_run = [&](const PublishedTorch& row) { return !gpus_served(row.build, machine.driver); };

  std::vector<PublishedTorch> rows = allowed_builds(all, wish.specifier, pip);
  std::erase_if(rows, lacks_python);
  std::string why = rows.empty() ? "it has no build for Python " + python.release() : "";
  Strings evidence;
  for (const PublishedTorch& row : rows) evidence.push_back(describe_build(row.build));
  std::erase_if(rows, cannot_run);
  if (rows.empty() && why.empty()) why = "it can't run on " + hardware_of(machine.driver);
  const auto is_out_of_reach = [&](const PublishedTorch& row) {
    return wish.only_pypi && !torch_index(row.build.release, row.build.cuda, machine).empty();
  };
  std::erase_if(rows, is_out_of_reach);
  if (rows.empty() && why.empty()) why = "PyPI has no build of it for " + hardware_of(machine.driver);
  if (rows.empty() && !wish.as_pinned) {
    rows = all;
    std::erase_if(
        rows, [&](const PublishedTorch& row) { return lacks_python(row) || cannot_run(row) || is_out_of_reach(row); });
  }
  if (rows.empty()) {
    throw Stop(error("torch-unavailable", fmt::format("torch{} can't be used: {}", wish.specifier, why),
                     first_places(evidence))
                   .with_fix(wish.as_pinned ? "Leave out --as-pinned, and cuext takes the nearest torch that runs here."
                                            : "Name another Python with --python, or install a torch there yourself."));
  }

  const std::string pinned = join(Pattern(R"((?:==|~=|<=?)(\d+\.\d+))").groups(wish.specifier), "");
  const Version aim = pinned.empty() ? torch_releases().usual : Version::parse(pinned);
  const auto rank = [&](const PublishedTorch& row) {
    const TorchBuild& build = row.build;
    const auto suits = [&](const Toolkit& toolkit) {
      return toolkit.problem.empty() && toolkit.version.major == build.cuda.major;
    };
    return std::tuple(gpus_served(build, machine.driver), wish.as_pinned && build.cuda == wish.cuda,
                      wish.as_pinned && build.cuda.major == wish.cuda.major,
                      torch_index(build.release, build.cuda, machine).empty(),
                      std::any_of(machine.toolkits.begin(), machine.toolkits.end(), suits), build.cuda.major >= 12,
                      -std::abs((build.release.major - aim.major) * 100 + build.release.minor - aim.minor), build.cuda);
  };
  const TorchBuild best =
      std::max_element(rows.begin(), rows.end(), [&](auto& a, auto& b) { return rank(a) < rank(b); })->build;
  const bool keeps_pin = why.empty() && !wish.specifier.empty();
  return {best, fmt::format("torch=={}.*{}", best.release.release(), keeps_pin ? "," + wish.specifier : ""),
          torch_index(best.release, best.cuda, machine), why};
}

}  // namespace cuext
