#include "cli/verify/rebuild.hpp"

namespace cuext {

Strings Rebuild::command(const Options& asked, const Python& python) const {
  Strings words = {"cuext", "build", source, "--python", python.executable};
  append(words, out ? Strings{"--out", *out} : Strings{"--install"});
  if (!archs.empty()) append(words, {"--arch", archs});
  if (asked.from) append(words, {"--from", fs::absolute(*asked.from)});
  for (const std::optional<Setting>& tool : {asked.tools.nvcc, asked.tools.host_compiler}) {
    if (tool && tool->origin.label.starts_with("--")) append(words, {tool->origin.label, tool->value});
  }
  return words;
}

Options Rebuild::options(Options asked) const {
  asked.targets = {source};
  asked.out = out;
  asked.install = !out;
  asked.strict = false;  // a repair is a warning
  if (!archs.empty()) asked.archs = Setting{archs, {Origin::Kind::kNamed, "--arch"}};
  return asked;
}

Rebuild plan_rebuild(const Subject& subject, const Options& options) {
  Rebuild rebuild{subject.target->source, std::nullopt, ""};
  // Where a copy lies outside the environment, the new one has to go there to win. An install beats an editable one,
  // and leaves another project's folder alone.
  const Copy& copy = subject.copy;
  const bool is_foreign = copy.kind == Copy::Kind::kEditable && !is_within(copy.file, subject.target->folder);
  if (!copy.file.empty() && copy.kind != Copy::Kind::kInstalled && !is_foreign) {
    rebuild.out = import_root(copy.file, subject.name());
  }
  const auto lacks_code = [](const Finding& each) { return each.id == "no-kernel-image" || each.id == "ptx-too-new"; };
  if (const std::optional<Setting> named = named_archs(options)) {
    rebuild.archs = named->value;
  } else if (options.archs && std::any_of(subject.findings.begin(), subject.findings.end(), lacks_code)) {
    rebuild.archs = "native";  // or TORCH_CUDA_ARCH_LIST would give the same again
  }
  return rebuild;
}

bool is_cured_by_rebuilding(const Finding& finding) {
  return !has(Strings{"not-checked", "torch-cpu-only", "driver-too-old", "silent-jit-build", "library-missing"},
              finding.id);
}

}  // namespace cuext
