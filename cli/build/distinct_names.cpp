#include "cli/build/distinct_names.hpp"

#include "cli/compile/flag_files.hpp"
#include "cli/compile/link_inputs.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

/// All that goes into its wheel; nothing for an external build, which does not tell.
std::optional<std::string> content_of(const Project& project) {
  Key key;
  key.add("extensions", to_text(project.recipe.extensions)).add("payload", to_text(project.recipe.payload));
  for (const Extension& extension : project.recipe.extensions) {
    if (extension.sources.empty()) return std::nullopt;
    for (const std::string& file : own_files(extension, project.stage))
      key.add(file, sha256_file(project.stage.project / file));
    for (const std::string& file :
         named_link_inputs(read_flag_files(extension.link_flags, project.stage.project), {}, project.stage.project))
      key.add(file, file.starts_with('/') ? "" : sha256_file(project.stage.project / file));
  }
  return key.hex();
}

Finding judge_clash(const Project& first, const Project& second, const std::string& name) {
  const std::string summary = fmt::format("{} and {} both build {}", first.target.source, second.target.source, name);
  const bool were_found = first.target.folder != first.target.named && first.target.named == second.target.named;
  const std::optional<std::string> content = were_found ? content_of(first) : std::nullopt;
  if (content && content == content_of(second)) return note("duplicate-extension", summary + ", from the same files");
  if (first.target.named == second.target.named && !second.target.jit_scripts.empty()) {
    return warning("duplicate-extension", summary + "; only the first is delivered")
        .with_fix("Start the program through cuext run, which gives each script its own.");
  }
  throw BadInput(error("usage", summary)
                     .with_fix("Name the folder that you need, or give each its own environment or --out folder."));
}

}  // namespace

std::optional<Finding> DistinctNames::add(const Project& project) {
  if (project.recipe.extensions.empty()) return std::nullopt;
  Strings names = {"the distribution " + project.recipe.name};
  for (const Extension& extension : project.recipe.extensions) names.push_back("the module " + extension.name);
  for (const std::string& name : names) {
    if (owners_.contains(name)) return judge_clash(*owners_.at(name), project, name);
  }
  for (const std::string& name : names) owners_[name] = &project;
  return std::nullopt;
}

}  // namespace cuext
