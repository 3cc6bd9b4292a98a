#include "cli/environment/instructions.hpp"

#include "cli/environment/shell_lines.hpp"
#include "cli/findings/finding.hpp"
#include "cli/targets/git.hpp"
#include "cli/targets/requirements_file.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/checkout.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// The words after `start`, if the command has it.
std::optional<Strings> arguments_of(const Strings& words, const Pattern& start) {
  for (size_t count = 1; count <= std::min<size_t>(words.size(), 5); ++count) {
    const auto rest = words.begin() + static_cast<std::ptrdiff_t>(count);
    if (start.is_in(join({words.begin(), rest}, " "))) return Strings(rest, words.end());
  }
  return std::nullopt;
}

bool is_for_other_machine(const std::string& text) {
  static const Pattern other(R"(rocm|win_amd64|macosx|\bdarwin\b)", Pattern::Style::kAnyCase);
  return other.is_in(text);
}

/// Those of setup.py's words that are the project's own switches, as --cuda_ext.
Strings own_switches(Strings words) {
  static const Pattern own(R"(^--[\w-]+(=[\w.,-]+)?$)");
  static const Pattern of_setuptools(
      R"(^--(user|prefix|home|root|record|inplace|force|verbose|quiet|debug|parallel|no-deps|skip-build|single-version.*|(build|install)-.*)(=|$))");
  std::erase_if(words, [](const std::string& word) { return !own.is_in(word) || of_setuptools.is_in(word); });
  return words;
}

/// Follows the commands as a shell would, as far as their words alone tell.
class InstructionReader {
 public:
  explicit InstructionReader(const fs::path& root) : root_(root), own_names_{normal_name(root.filename().string())} {
    const std::string origin = ask_git(root, {"config", "--local", "remote.origin.url"});
    if (is_url(origin) && !is_archive(origin)) own_names_.push_back(normal_name(GitUrl{origin, "", ""}.name()));
    own_names_.push_back(join(Pattern("^(.*)-(?:main|master)$").groups(own_names_[0]), ""));  // a download's folder
  }

  void read(const fs::path& file) {
    found.text += lower(read_script(file));
    for (const ShellLine& line : read_shell_lines(file, root_)) {
      if (line.starts_block) folder_ = root_;
      line_ = &line;
      switches_.clear();
      try {
        follow(line.words);
      } catch (const BadInput&) {  // a placeholder, or prose
      }
    }
  }

  Instructions found;

 private:
  void follow(const Strings& words) {
    static const Pattern pip(R"(^(\S*python[\d.]* -m |uv )?(pip[\d.]*|mim) install$)");
    static const Pattern conda(R"(^(conda|mamba|micromamba) (install|create|env (create|update))$)");
    static const Pattern git_clone("^git clone$");
    static const Pattern python(R"(^(python[\d.]*|torchrun|accelerate)$)");
    if (const auto rest = arguments_of(words, pip)) return follow_pip(*rest);
    if (const auto rest = arguments_of(words, conda)) return follow_conda(*rest);
    if (const auto rest = arguments_of(words, git_clone)) return follow_clone(*rest);
    // A placeholder such as {GPU ID} may stand before it.
    const auto program = std::ranges::find_if(words, [](const std::string& word) { return python.is_in(word); });
    if (program != words.end()) return follow_python({program + 1, words.end()});
    if (words.size() < 2) return;
    if (words[0] == "cd" || words[0] == "pushd") {
      const fs::path before = folder_;
      folder_ = words[1] == "-" ? last_folder_ : path_of(words[1]);
      last_folder_ = before;
      entered_folder_ = folder_;
    } else if (words[0] == "cp" && words.size() == 4) {
      copies_[path_of(words[3])] = path_of(words[2]);
    } else if (words[0] == "git" && words[1] == "checkout" && clones_.contains(folder_)) {
      clones_.at(folder_).revision = words.back();
    }
  }

  /// It need not exist, or lie in the repository.
  fs::path path_of(const std::string& word) const {
    fs::path path = (folder_ / word / "x").lexically_normal().parent_path();
    if (copies_.contains(path)) return copies_.at(path);
    const bool is_known = is_present(path) || clones_.contains(path);
    if (is_known || !is_within(path, root_) || path == root_) return path;
    // Readers stand above the repository, or are still in its top folder.
    const fs::path relative = fs::path(word).lexically_normal();
    if (has(own_names_, normal_name(relative.begin()->string())))
      return (root_ / relative.lexically_relative(*relative.begin()) / "x").lexically_normal().parent_path();
    const fs::path from_top = (root_ / word / "x").lexically_normal().parent_path();
    return is_present(from_top) || clones_.contains(from_top) ? from_top : path;
  }

  /// A reader may still be in the folder that an earlier block went to.
  fs::path file_of(const std::string& word) const {
    const fs::path earlier = (entered_folder_ / word).lexically_normal();
    return !is_file(path_of(word)) && is_file(earlier) ? earlier : path_of(word);
  }

  void add(const std::string& text, bool editable = false, bool is_for_conda = false) {
    if (is_for_other_machine(text)) return;
    (line_->is_optional ? found.optional : found.required.wanted)
        .push_back({text, line_->place, root_, Requirement::Source::kInstructions, editable, is_for_conda, switches_});
  }

  void add_folder(const fs::path& folder, const std::string& extras, bool editable) {
    if (is_within(folder, root_) && is_folder(folder)) return add(folder.string() + extras, editable);
    for (const auto& [place, from] : clones_) {
      if (!is_within(folder, place)) continue;
      const std::string inside = folder == place ? "" : "#subdirectory=" + folder.lexically_relative(place).string();
      return add("git+" + from.url + (from.revision.empty() ? "" : "@" + from.revision) + inside, editable);
    }
  }

  void add_file(const std::string& word) {
    const fs::path file = file_of(word);
    if (!line_->is_optional && is_within(file, root_) && is_file(file)) found.files.push_back(file);
  }

  void follow_pip(const Strings& words) {
    if (is_for_other_machine(join(words, " "))) return;
    for (const auto& [flag, value] : read_pip_options(words)) {
      if (flag == "--global-option" || flag == "--install-option") append(switches_, own_switches({value}));
      if (flag == "--config-settings")
        append(switches_, own_switches(split(after(value, "-option=").value_or(""), " ")));
    }
    for (const auto& [flag, value] : read_pip_options(words)) {
      if (value.find_first_of("${`") != std::string::npos) continue;
      const std::string path = value.substr(0, value.find('['));
      if (flag == "--requirement") {
        add_file(value);
      } else if (is_index_option(flag) && is_url(value) && !line_->is_optional) {
        found.required.indexes.push_back({flag, value, line_->place});
      } else if (!flag.empty() && flag != "--editable") {
        continue;
      } else if (value.ends_with(".whl") &&
                 !(is_url(value) && value.ends_with("-none-any.whl"))) {  // which is for one Python and one torch
        add(split(fs::path(value).filename().string(), "-").at(0));
      } else if (!contains(value, "://") && (value.starts_with('.') || contains(value, "/") || !flag.empty() ||
                                             is_file(path_of(path) / "setup.py") || clones_.contains(path_of(path)))) {
        add_folder(path_of(path), value.substr(path.size()), !flag.empty());
      } else if (!value.ends_with(".txt")) {
        add(value, !flag.empty());
      }
    }
  }

  void follow_conda(const Strings& words) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (has(Strings{"-f", "--file"}, words[i]) && i + 1 < words.size()) add_file(words[i + 1]);
      if (has(Strings{"-f", "--file", "-c", "--channel", "-n", "--name", "-p", "--prefix"}, words[i])) {
        ++i;
      } else if (const auto spec = words[i].starts_with('-') ? std::nullopt : read_conda_spec(words[i])) {
        add(spec->first + spec->second, false, true);
      }
    }
  }

  void follow_clone(const Strings& words) {
    Strings places;
    std::string branch;
    for (size_t i = 0; i < words.size(); ++i) {
      const bool takes_value = has(Strings{"-b", "--branch", "--depth"}, words[i]) && i + 1 < words.size();
      if (takes_value && words[i] != "--depth") branch = words[i + 1];
      if (!words[i].starts_with('-')) places.push_back(words[i]);
      i += takes_value ? 1 : 0;
    }
    std::optional<GitUrl> from = places.empty() ? std::nullopt : GitUrl::of(places[0]);
    if (!from) return;
    if (!contains(from->url, "://")) from->url = "ssh://" + replace_all(from->url, ":", "/");
    from->revision = branch;
    const fs::path place =
        (folder_ / (places.size() > 1 ? places[1] : from->name()) / "x").lexically_normal().parent_path();
    if (!has(own_names_, normal_name(from->name()))) {
      clones_.insert_or_assign(place, *from);
    } else if (!is_present(place)) {
      copies_[place] = root_;
    }
  }

  void follow_python(const Strings& words) {
    const auto script = std::find_if(words.begin(), words.end(), [](auto& word) { return word.ends_with(".py"); });
    if (script == words.end() && words.size() > 1 && words[0] == "-m") {
      const fs::path module = root_ / (replace_all(words[1], ".", "/") + ".py");
      if (is_file(module)) found.scripts.push_back(module);
      if (is_file(module)) found.modules.push_back(module);
    }
    if (script == words.end()) return;
    const fs::path file = file_of(*script);
    const bool in_place = has(words, "develop") || has(words, "--inplace") || has(words, "-i");
    if (file.filename() == "setup.py") {
      switches_ = own_switches({script + 1, words.end()});
      if (in_place || has(words, "install")) add_folder(file.parent_path(), "", in_place);
    } else if (is_within(file, root_) && is_file(file)) {
      found.scripts.push_back(file);
    } else if (is_within(folder_, root_) && is_folder(folder_)) {
      append(found.scripts, scripts_like(*script));
    }
  }

  /// For a path with a placeholder, or one from a folder that only the prose names: the fitting ones nearest the top.
  Strings scripts_like(const std::string& word) {
    static const Pattern placeholder(R"([${<\[])");
    if (!python_files_) python_files_ = python_files(root_);
    const Strings wanted = split(fs::path(word).lexically_normal().string(), "/");
    std::map<size_t, Strings> by_depth;
    for (const std::string& file : placeholder.is_in(wanted.back()) ? Strings{} : *python_files_) {
      const Strings parts = split(fs::path(file).lexically_relative(root_).string(), "/");
      const auto fits = [](const std::string& asked, const std::string& part) {
        return asked == part || placeholder.is_in(asked);
      };
      if (parts.size() >= wanted.size() && std::equal(wanted.rbegin(), wanted.rend(), parts.rbegin(), fits))
        by_depth[parts.size()].push_back(file);
    }
    return by_depth.empty() ? Strings{} : by_depth.begin()->second;
  }

  const fs::path& root_;
  Strings own_names_;
  const ShellLine* line_ = nullptr;
  Strings switches_;  // that the line gives to setup.py
  fs::path folder_;
  fs::path last_folder_;
  fs::path entered_folder_ = root_;
  std::map<fs::path, GitUrl> clones_;
  std::map<fs::path, fs::path> copies_;
  std::optional<Strings> python_files_;
};

}  // namespace

Instructions read_instructions(const fs::path& root) {
  InstructionReader reader(root);
  for (const fs::path& file : instruction_files(root)) reader.read(file);
  return reader.found;
}

}  // namespace cuext
