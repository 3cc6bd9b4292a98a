#include "cli/build/outcome.hpp"

#include "cli/build/outside_files.hpp"
#include "cli/compile/flag_files.hpp"
#include "probes/machine/arch.hpp"
#include "probes/machine/compilers.hpp"
#include "probes/machine/toolkits.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/util/compiler_args.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {

const Strings kFlagVariables = {"CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};

namespace {

constexpr const char* kSourcesKey = "declared sources";
constexpr const char* kFilesKey = "declared files";
const Strings kOutcomeKeys = {"declared *", "outside *", "found *", "generated *", "packed *"};
// What cuext, torch or conda's compilers define for every project.
const Strings kUsualMacros = {"-DNDEBUG",
                              "-D_FORTIFY_SOURCE*",
                              "-D__CUDA_NO_*",
                              "-DTORCH_API_INCLUDE_EXTENSION_H",
                              "-DTORCH_EXTENSION_NAME=*",
                              "-DPYBIND11_*",
                              "-D_GLIBCXX_USE_CXX11_ABI*"};

bool is_chosen_macro(const std::string& flag) {
  return matches_any({"-D*", "-U*"}, flag) && !matches_any(kUsualMacros, flag);
}

/// Of the environment's flags, most are a site's way to compile. These say what is to be compiled.
bool changes_behaviour(const std::string& flag) {
  return is_chosen_macro(flag) || flag == "-G" || contains(flag, "fast-math") || contains(flag, "fast_math") ||
         flag == "-Ofast";
}

/// The script has put the flags of `variables` among its own, with paths rewritten.
Strings without_site_flags(Strings flags, const Strings& variables) {
  for (const std::string& variable : variables) {
    for (const std::string& flag : shell_split(env_var(variable))) {
      const auto same = std::find(flags.begin(), flags.end(), flag);
      if (same != flags.end() && !changes_behaviour(flag)) flags.erase(same);
    }
  }
  return flags;
}

std::string declared_line(const Strings& flags, const Strings& include_dirs) {
  Strings words;
  for (const std::string& flag : flags) {
    const std::string word = portable_flags({flag});
    if (!word.ends_with("<path>") || word.starts_with("-D")) words.push_back(word);
  }
  for (const std::string& folder : include_dirs) {
    if (!folder.starts_with('/')) words.push_back("-I" + folder);
  }
  return join(words, " ");
}

Strings declared_nvcc_flags(Strings flags) {
  take_arch_flags(flags);  // the pairing overrules these, and the GPU code itself is compared
  take_ccbin(flags);
  take_option(flags, {"--threads", "-t"});  // which many take from the number of cores
  std::erase_if(flags, [](const std::string& flag) { return flag.starts_with("-t") && parse_number(flag.substr(2)); });
  for (const std::string& flag : inherited_nvcc_flags()) {
    if (changes_behaviour(flag)) flags.push_back(flag);
  }
  return flags;
}

Strings sorted_words(Strings words) {
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

/// Such provenance has all flags of each compiler on one line, cuext's own among them, and a line for each source.
std::map<std::string, std::string> differences_without_outcome(const FingerprintPart& built,
                                                               const FingerprintPart& now) {
  std::map<std::string, std::string> lines;
  const auto macros = [](const std::string& line) {
    Strings words = split(line, " ");
    std::erase_if(words, [](const std::string& word) { return !is_chosen_macro(word) || contains(word, "<path>"); });
    return sorted_words(words);
  };
  for (const std::string kind : {"c++", "cuda"}) {
    if (!built.contains("flags " + kind) || !now.contains("declared " + kind)) continue;
    const Strings before = macros(built.at("flags " + kind));
    const Strings since = macros(now.at("declared " + kind));
    if (before != since) lines["declared " + kind] = fmt::format("{} flags: {}", kind, word_difference(before, since));
  }
  Strings sources;
  for (const auto& [key, value] : built) {
    if (key.starts_with("headers ")) append(sources, split(key.substr(key.find(' ')), " "));
    if (key.starts_with("outside ") && now.contains(key) && !contains(now.at(key), value))
      lines[key] = "changed: " + key.substr(key.find(' ') + 1) + ", outside the repository";
  }
  const Strings since = now.contains(kSourcesKey) ? sorted_words(split(now.at(kSourcesKey), " ")) : Strings{};
  if (!sources.empty() && sorted_words(sources) != since)
    lines[kSourcesKey] = "sources: " + word_difference(sources, since);
  return lines;
}

std::string describe_difference(const std::string& key, const std::optional<std::string>& before,
                                const std::optional<std::string>& now) {
  const std::string kind = key.substr(0, key.find(' '));
  const std::string name = key.substr(kind.size() + 1);
  if (key == kFilesKey) return "a source, a header or a static library has been added, edited or removed";
  if (kind == "declared") {
    return fmt::format("{}{}: {}", name, name == "sources" || name == "modules" ? "" : " flags",
                       word_difference(split(before.value_or(""), " "), split(now.value_or(""), " ")));
  }
  const char* place = kind == "generated" ? ", which setup.py writes"
                      : kind == "packed"  ? ""
                                          : ", outside the repository";
  return fmt::format("{}: {}{}", !before ? "new" : now ? "changed" : "missing", name, place);
}

}  // namespace

std::string portable_flags(const Strings& flags) {
  Strings words;
  for (const std::string& flag : flags) {
    size_t slash = flag.find('/');
    const auto starts_path = [&] {
      static const Pattern before(R"((^|[=,"' @:])(-[A-Za-z]|-i(system|quote|dirafter|nclude))?$)");
      return before.is_in(std::string_view(flag).substr(0, slash));
    };
    while (slash != std::string::npos && !starts_path()) slash = flag.find('/', slash + 1);
    words.push_back(slash == std::string::npos ? flag : flag.substr(0, slash) + "<path>");
  }
  return join(words, " ");
}

FingerprintPart outcome_of(const Extension& extension, const Stage& stage, const Python& python) {
  FingerprintPart outcome = outside_files(extension, stage, python);
  const Strings site = extension.is_jit ? Strings{} : Strings{"CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"};
  Strings sources;
  for (const fs::path source : extension.sources) {
    sources.push_back(source.is_absolute() ? source.filename() : source);
    const CompileOptions& options = extension.options_for(source);
    const std::string key = "declared " + language_of(source, extension);
    if (outcome.contains(key)) continue;
    outcome[key] = declared_line(
        is_cuda_source(source) ? declared_nvcc_flags(options.declared) : without_site_flags(options.declared, site),
        options.include_dirs);
  }
  outcome[kSourcesKey] = join(sources, " ");
  Strings link = without_site_flags(extension.declared_link_flags, site);
  append(link, declared_nvcc_flags(extension.device_link_flags));
  outcome["declared link"] = declared_line(link, {});
  return outcome;
}

std::string language_of(const std::string& source, const Extension& extension) {
  return is_cuda_source(source) ? "cuda" : has(extension.c_sources, source) ? "c" : "c++";
}

FingerprintPart arguments_line(const BuildArguments& arguments) {
  if (arguments.empty()) return {};
  return {
      {kArgumentsKey, sha256(portable_flags(arguments.setup_args) + "\n" + portable_flags(arguments.config_settings))}};
}

std::string module_list(const Recipe& recipe) {
  Strings names;
  for (const Extension& extension : recipe.extensions) names.push_back(extension.name);
  return join(sorted_words(names), " ");
}

Strings external_files(const Stage& stage) {
  Strings names = stage.names();
  Strings left_out = {"build/*", "dist/*"};
  for (const fs::path name : names) {
    if (name.filename() == "CMakeCache.txt" && name.has_parent_path()) left_out.push_back(name.parent_path() / "*");
  }
  std::erase_if(names,
                [&](const std::string& name) { return contains(name, "CMakeFiles/") || matches_any(left_out, name); });
  return names;
}

bool is_external_input(const fs::path& file) {
  return is_header(file) || is_source(file) || has(Strings{".s", ".S", ".pyx", ".a", ".cmake"}, file.extension()) ||
         has(Strings{"CMakeLists.txt", "meson.build", "meson.options", "meson_options.txt"}, file.filename());
}

FingerprintPart external_outcome(const Stage& stage) {
  Key key;
  for (const fs::path name : external_files(stage)) {
    if (!is_external_input(name)) continue;
    const bool is_as_copied = stage.stamps.at(name) == file_stamp(stage.project / name);
    key.add(name.string(), sha256_file((is_as_copied ? stage.project : stage.original) / name));
  }
  return {{kFilesKey, key.hex()}};
}

Finding earlier_fingerprint(const std::string& module) {
  return note("not-checked", fmt::format("{} is an earlier cuext's, which recorded less", module),
              {"not compared: flags other than macros, generated files, libraries and headers outside the repository, "
               "and new headers"})
      .with_fix("Build it again to have those compared too.");
}

bool lacks_outcome(const FingerprintPart& provenance) {
  return !provenance.contains(kSourcesKey) && !provenance.contains(kFilesKey);
}

std::map<std::string, std::string> outcome_differences(const FingerprintPart& built, const FingerprintPart& now) {
  return lacks_outcome(built) ? differences_without_outcome(built, now) : line_differences(built, now);
}

std::map<std::string, std::string> line_differences(const FingerprintPart& built, const FingerprintPart& now) {
  const auto value = [](const FingerprintPart& part, const std::string& key) {
    return part.contains(key) ? std::optional(part.at(key)) : std::nullopt;
  };
  std::map<std::string, std::string> lines;
  for (const FingerprintPart* part : {&built, &now}) {
    for (const auto& entry : *part) {
      const std::string& key = entry.first;
      if (matches_any(kOutcomeKeys, key) && value(built, key) != value(now, key))
        lines[key] = describe_difference(key, value(built, key), value(now, key));
    }
  }
  return lines;
}

}  // namespace cuext
