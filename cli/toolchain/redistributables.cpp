#include "cli/toolchain/redistributables.hpp"

#include "cli/findings/progress.hpp"
#include "probes/machine/packages.hpp"
#include "probes/storage/helper.hpp"

namespace cuext {
namespace {

/// nvcc comes first, as the one that no release may lack.
Strings wanted_components(const ArchivesRequest& request) {
  const FetchRules::Archives& rules = packages_preset().fetch.archives;
  Strings components = rules.parts.base;
  if (request.with_math || !request.locked.empty()) append(components, rules.parts.math);
  if (request.locked.empty()) return components;
  const auto is_unlocked = [&](const std::string& component) {
    return std::none_of(request.locked.begin(), request.locked.end(),
                        [&](const std::string& package) { return package.starts_with(component + "-"); });
  };
  components.erase(std::remove_if(components.begin() + 1, components.end(), is_unlocked), components.end());
  return components;
}

}  // namespace

Strings from_redistributables(const Machine& machine, const Downloader& downloader, const fs::path& folder,
                              const ArchivesRequest& request) {
  const FetchRules& rules = packages_preset().fetch;
  const std::string what = "CUDA " + request.release.release();
  const std::optional<Version> label = rules.archives.label_for(request.release);
  if (!label) throw Stop(error("fetch-failed", "cuext knows no archives of " + what));
  if (!machine.python.problem.empty()) {
    throw ArchivesUnreachable(
        error("fetch-failed", fmt::format("fetching NVIDIA's archives of {} needs a Python", what))
            .with_fix("Name one with --python."));
  }
  const std::string& processor = machine.host.processor;
  const auto show = [](std::string_view line) {
    if (line.starts_with("fetching ")) progress(printable(trim(line)));
  };
  const HelperReply reply =
      call_helper({.python = machine.python.executable,
                   .script = "cuext_redistributables",
                   .request = {{"url", rules.archives.url},
                               {"variable", kMirrorVariable},
                               {"seconds", query_limit().count()},
                               {"label", label->str()},
                               {"platform", "linux-" + (processor == "aarch64" ? "sbsa" : processor)},
                               {"components", wanted_components(request)},
                               {"locked", request.locked},
                               {"left_out", rules.left_out},
                               {"download", downloader.place("archive.tar.xz")},
                               {"folder", folder}},
                   .limit = std::chrono::seconds(0),
                   .on_line = show});
  if (!reply.answer.is_object())
    throw Stop(error("fetch-failed", "can't fetch the archives of " + what, {reply.outcome.problem()}));
  if (reply.answer.contains("packages")) return reply.answer.at("packages");

  const std::string kind = reply.answer.at("kind");
  const std::string problem = reply.answer.at("problem");
  if (kind == "usage") throw BadInput(error("usage", problem).with_fix("Correct that variable, or unset it."));
  const std::string summary = fmt::format("can't fetch {} from {}", what, reply.answer.value("place", ""));
  if (contains(problem, "No space left")) throw Stop(error("disk-space-low", summary, {problem}));
  const Finding finding =
      error("fetch-failed", summary, {problem})
          .with_fix(fmt::format("Try again, or set {} to a copy of {} that you can reach. Without a network, copy the "
                                "toolchain folder from another machine.",
                                kMirrorVariable, rules.archives.url));
  if (kind == "unreachable") throw ArchivesUnreachable(finding);
  throw Stop(finding);
}

}  // namespace cuext
