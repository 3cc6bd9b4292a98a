#include "probes/machine/packages.hpp"

#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

FetchRules::Parts read_toolkit_parts(const PresetTable& table) {
  return {table.texts("base"), table.texts("math"), table.texts("optional")};
}

FetchRules read_fetch_rules(const PresetTable& fetch) {
  const PresetTable space = fetch.table("space");
  const PresetTable archives = fetch.table("archives");
  FetchRules rules{fetch.numbers("gcc"),
                   fetch.range("cuda_on_conda_forge"),
                   fetch.range("cuda_in_wheels"),
                   fetch.texts("math_headers"),
                   fetch.texts("math_libraries"),
                   fetch.text("left_out"),
                   read_toolkit_parts(fetch.table("conda_forge")),
                   read_toolkit_parts(fetch.table("wheels")),
                   {archives.text("url"), {}, archives.number("newest_gcc"), read_toolkit_parts(archives)},
                   {},
                   {},
                   {space.number("cuda"), space.number("math"), space.number("apt"), space.number("gcc"),
                    space.number("build-tools")}};
  for (const std::string& label : archives.texts("labels")) rules.archives.labels.push_back(Version::parse(label));
  for (const PresetTable& row : fetch.rows("apt")) {
    rules.apt.push_back({row.text("distribution"), row.text("suite"), row.texts("components"), row.version("cuda"),
                         row.texts("packages")});
  }
  for (const PresetTable& row : fetch.rows("driver_stub"))
    rules.driver_stubs.push_back({row.text("name"), row.texts("headers"), row.number("result")});
  return rules;
}

std::vector<PublishedTorch> read_published_torch(const PresetTable& file) {
  const PresetTable lists = file.table("torch_archs");
  std::vector<PublishedTorch> builds;
  for (const PresetTable& row : file.rows("torch")) {
    for (const char* processor : {"x86_64", "aarch64"}) {
      if (!row.has(processor)) continue;
      const PresetTable variants = row.table(processor);
      for (const std::string& cuda : variants.keys()) {
        const Archs archs = parse_archs(lists.text(variants.text(cuda)));
        for (const std::string& release : row.texts("releases")) {
          builds.push_back({{Version::parse(release), Version::parse(cuda), archs},
                            processor,
                            row.range("python"),
                            row.range("glibc")});
        }
      }
    }
  }
  return builds;
}

PackageDefect read_defect(const PresetTable& row) {
  row.require_source();
  const auto breaks = row.choice<Breaks>(
      "breaks", {{"programs", Breaks::kPrograms}, {"builds", Breaks::kBuilds}, {"pip", Breaks::kPip}});
  return {row.text("id"), row.text("package"), row.range("version"),   row.range("torch"), row.optional_text("without"),
          breaks,         row.text("says"),    row.text("requirement")};
}

PackagesPreset read_packages_preset(const PresetTable& file) {
  PackagesPreset preset;
  preset.torch_index = file.text("torch_index");
  preset.fetch = read_fetch_rules(file.table("fetch"));
  for (const PresetTable& row : file.rows("gcc_traits"))
    preset.gcc_traits.push_back({row.range("gcc"), row.text("trait")});
  const PresetTable managers = file.table("manager");
  for (const std::string& program : managers.keys()) {
    const PresetTable row = managers.table(program);
    preset.managers[program] = {row.texts("install"), row.text("gxx"), row.text("python_headers")};
  }
  for (const PresetTable& row : file.rows("distribution")) {
    preset.distributions.push_back({row.text("id"), row.range("release"), row.text("gxx"), row.numbers("gcc")});
  }
  preset.torch = read_published_torch(file);
  for (const PresetTable& row : file.rows("defect")) preset.defects.push_back(read_defect(row));
  return preset;
}

}  // namespace

std::optional<Version> FetchRules::Archives::label_for(const Version& release) const {
  for (const Version& label : labels) {
    if (label.major == release.major && label.minor >= release.minor) return label;
  }
  return std::nullopt;
}

std::string TorchBuild::variant() const { return fmt::format("cu{}{}", cuda.major, cuda.minor); }

const PackagesPreset& packages_preset() {
  static const PackagesPreset preset = load_preset("packages", read_packages_preset);
  return preset;
}

}  // namespace cuext
