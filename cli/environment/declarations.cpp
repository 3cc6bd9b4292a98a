#include "cli/environment/declarations.hpp"

#include "cli/environment/conda_file.hpp"
#include "cli/environment/entry_scripts.hpp"
#include "cli/findings/finding.hpp"
#include "cli/targets/git.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/known_packages.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// Of several files of one kind, the plainest name is the usual one.
std::optional<fs::path> usual_file(const fs::path& root, const Pattern& kind) {
  static const Pattern for_others(R"(dev|test|doc|lint|win|mac|cpu|rocm|option|extra|colab)");
  std::optional<fs::path> best;
  for (const char* folder : {"", "requirements", "environment", "envs"}) {
    for (const fs::path& file : best ? std::vector<fs::path>{} : list_folder(root / folder)) {
      const std::string name = lower(file.lexically_relative(root).string());
      if (!kind.is_in(name) || for_others.is_in(name) || is_folder(file)) continue;
      if (!best || file.native().size() < best->native().size()) best = file;
    }
  }
  return best;
}

void read_project_table(const fs::path& file, RequirementsReader& reader) {
  if (!is_file(file)) return;
  try {
    const std::string text = read_input(file, kLargestConfig);
    reader.files.push_back(file);
    for (const std::string& line : parse_toml(text).value(Json::json_pointer("/project/dependencies"), Strings{})) {
      const long number = std::ranges::count(std::string_view(text).substr(0, text.find(line)), '\n') + 1;
      reader.found.wanted.push_back(
          {line, place_of(file, contains(text, line) ? number : 0, file.parent_path()), file.parent_path()});
    }
  } catch (const std::invalid_argument& problem) {
    refuse_line("pyproject.toml", problem.what());
  } catch (const Json::exception&) {
    refuse_line("pyproject.toml", "project.dependencies must be a list of strings");
  }
}

void read_requirement_files(const fs::path& folder, const Strings& named, const fs::path& root,
                            RequirementsReader& reader) {
  const auto is_yaml = [](const fs::path& file) { return file.extension() == ".yml" || file.extension() == ".yaml"; };
  if (is_present(folder / "requirements.txt")) reader.read_file(folder / "requirements.txt");
  for (const fs::path file : named) {
    if (!is_yaml(file)) reader.read_file(file);
  }
  const auto other =
      usual_file(folder, Pattern(R"(^(requirements/(base|main|runtime)|[\w-]*requirements?[\w.-]*)\.txt$)"));
  if (reader.files.empty() && other) reader.read_file(*other);
  if (folder == root) read_project_table(root / "pyproject.toml", reader);
  const auto first_yaml = std::find_if(named.begin(), named.end(), is_yaml);
  const std::optional<fs::path> conda =
      first_yaml != named.end() ? std::optional<fs::path>(*first_yaml)
                                : usual_file(folder, Pattern(R"((env|conda|requirements)[\w/.-]*\.ya?ml$)"));
  if (conda) read_conda_file(*conda, place_of(*conda, 0, root), reader);
}

std::string first_release_in(const std::string& specifier) {
  return join(Pattern(R"((?:^|,)[=~>]=(\d+\.\d+))").groups(specifier), "");
}

/// Gives conda's packages their names on PyPI, and takes out the rest. Many, as _libgcc_mutex, are no names to pip.
void translate_conda(std::vector<Requirement>& list, Declarations& declarations) {
  for (Requirement& each : list) {
    if (!each.is_for_conda) continue;
    const std::string own = split(each.text, "=<>!~").at(0);
    const std::string versions = each.text.substr(own.size());
    const bool is_cuda = has(Strings{"cudatoolkit", "pytorch-cuda", "cuda-toolkit", "cuda-version"}, own);
    if (is_cuda && declarations.cuda.empty()) declarations.cuda = first_release_in(versions);
    const std::optional<std::string> name = known_packages().from_conda(own);
    const bool lacks_program = has(known_packages().conda_programs, own) && !find_program(own);
    if ((!name && !is_cuda && own != "python") || lacks_program)
      declarations.unknown_to_pip.push_back(fmt::format("{} ({})", own, each.place));
    each.text = name.value_or("").empty() ? "" : *name + versions;
  }
  std::erase_if(list, [](const Requirement& each) { return each.text.empty(); });
}

/// `pip freeze` writes the folder in which conda built a package, which is on no user's machine.
void forget_build_folder(Requirement& requirement) {
  if (!requirement.name.empty() && requirement.url.starts_with('/') && contains(requirement.text, "file://") &&
      !is_present(requirement.url)) {
    requirement.url.clear();
  }
}

/// The environment brings its own, or pip takes the word for a package by mistake.
bool is_no_requirement(const Requirement& requirement) {
  return has(Strings{"pip", "python", "pkg-resources", "install", "argparse"}, requirement.name);
}

}  // namespace

std::string likely_name(const Requirement& requirement) {
  if (!requirement.name.empty()) return requirement.name;
  const std::optional<GitUrl> git = GitUrl::of(requirement.url);
  if (!git) return normal_name(fs::path(requirement.url).filename().string());
  const auto folder_of = [](const GitUrl& url) { return join(split(url.subdirectory, "/"), "/"); };
  for (const KnownSource& known : known_packages().sources) {
    const std::optional<GitUrl> other = GitUrl::of(known.url);
    if (other && lower(other->name()) == lower(git->name()) && folder_of(*other) == folder_of(*git)) return known.name;
  }
  return normal_name(folder_of(*git).empty() ? git->name() : split(git->subdirectory, "/").back());
}

bool merge_requirement(std::vector<Requirement>& list, const Requirement& requirement) {
  const std::string name = likely_name(requirement);
  const Strings same = known_packages().same_as(name);
  for (Requirement& listed : list) {
    const bool are_folders = listed.url.starts_with('/') && requirement.url.starts_with('/');
    if (are_folders ? listed.url != requirement.url : !has(same, likely_name(listed))) continue;
    const Requirement before = listed;
    listed.editable = listed.editable || (are_folders && requirement.editable);
    const bool says_more = listed.url.empty() && (!requirement.url.empty() || listed.specifier.empty());
    // The README's versions are often for one of several machines, and never beat a requirement file.
    if (says_more && listed.name == name && requirement.source <= listed.source &&
        !(requirement.specifier + requirement.url).empty()) {
      listed = requirement;
    }
    listed.extras = before.extras;
    if (listed.setup_args.empty() && listed.url == requirement.url) listed.setup_args = requirement.setup_args;
    for (const std::string& extra : listed.name == requirement.name ? requirement.extras : Strings{}) {
      if (!has(listed.extras, extra) && requirement.source <= listed.source) listed.extras.push_back(extra);
    }
    return listed.shown() != before.shown();
  }
  list.push_back(requirement);
  return true;
}

Declarations read_declarations(const fs::path& root, const Instructions& instructions, const Pip& pip, bool as_pinned) {
  RequirementsReader reader(root);
  read_requirement_files(root, instructions.files, root, reader);
  const Strings scripts = reader.found.wanted.empty() ? entry_scripts(root, instructions) : Strings{};
  if (!scripts.empty() && fs::path(scripts[0]).parent_path() != root)  // the code is one folder down
    read_requirement_files(root / *fs::path(scripts[0]).lexically_relative(root).begin(), {}, root, reader);
  Declarations all;
  all.files = reader.files;
  all.indexes = reader.found.indexes;
  std::vector<Requirement> list = reader.found.wanted;
  append(list, instructions.required.wanted);
  for (const Requirement& each : list) {
    if (all.python.empty() && each.is_for_conda && Pattern(R"(^python\W)").is_in(each.text))
      all.python = first_release_in(each.text.substr(6));
  }
  if (all.python.empty()) all.python = first_release_in("==" + read_script(root / ".python-version"));
  all.constraints = reader.found.constraints;
  all.optional = instructions.optional;
  for (std::vector<Requirement>* each : {&list, &all.constraints, &all.optional}) {
    translate_conda(*each, all);
    parse_requirements(*each, pip, {as_pinned ? all.python : ""});
  }

  std::map<std::string, Strings> versions_told;
  for (const Requirement& each : list) {
    Strings& told = versions_told[each.name];
    if (each.source != Requirement::Source::kDeclared && each.specifier.starts_with("==") && !has(told, each.specifier))
      told.push_back(each.specifier);
  }
  for (Requirement each : list) {
    forget_build_folder(each);
    if (is_no_requirement(each)) continue;
    if (each.url.empty() && known_packages().renamed.contains(each.name)) {
      each.name = known_packages().renamed.at(each.name);
      each.specifier.clear();
    }
    const bool has_choices = each.source != Requirement::Source::kDeclared && versions_told[each.name].size() > 1;
    if (has_choices && !each.name.starts_with("torch")) each.specifier.clear();
    const auto is_unpinned_torch = [&](const Requirement& listed) {
      return listed.name == "torch" && each.name == "torch" && listed.specifier.empty();
    };
    std::erase_if(all.wanted, is_unpinned_torch);  // the README is often alone in naming its version
    merge_requirement(all.wanted, each);
  }
  return all;
}

}  // namespace cuext
