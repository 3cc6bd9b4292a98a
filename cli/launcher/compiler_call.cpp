#include "cli/launcher/compiler_call.hpp"

#include "probes/platform/files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/util/compiler_args.hpp"

namespace cuext {
namespace {

const Strings kTakesValue = {"-Xcompiler", "--compiler-options", "-Xptxas",  "-Xlinker", "-Xcudafe", "-Xclang",
                             "-include",   "--pre-include",      "-isystem", "-iquote",  "-D",       "-U"};
const Strings kOtherOutput = {"-E",
                              "-S",
                              "-M",
                              "-MM",
                              "-MJ*",
                              "-ptx",
                              "--ptx",
                              "-cubin",
                              "--cubin",
                              "-fatbin",
                              "--fatbin",
                              "-dlink",
                              "--keep*",
                              "-keep*",
                              "-save-temps*",
                              "--coverage",
                              "-ftest-coverage",
                              "-fprofile-*",
                              "-gsplit-dwarf",
                              "-fmodule*",
                              "-fdeps-*",
                              "-ftime-trace*",
                              "-include-pch",
                              "-fsyntax-only",
                              "--dryrun",
                              "-dryrun",
                              "-v",
                              "@*",
                              "-Wp,-M*"};
const Strings kDependencyFlags = {"-MD", "-MMD", "-MP", "--generate-dependencies-with-compile",
                                  "--generate-nonsystem-dependencies-with-compile"};

Strings take_system_dirs(Strings& words) {
  constexpr std::string_view kOption = "-isystem";
  Strings folders;
  Strings rest;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_handed_on = !rest.empty() && has(kTakesValue, rest.back());
    if (is_handed_on || !words[i].starts_with(kOption) || i + 1 == words.size()) {
      rest.push_back(words[i]);
    } else {
      const std::string value = words[i] == kOption ? words[++i] : words[i].substr(kOption.size());
      folders.push_back(value.substr(value.starts_with('=') ? 1 : 0));
    }
  }
  words = rest;
  return folders;
}

std::string last_value(Strings& words, const Strings& names) {
  const Strings values = take_option(words, names);
  return values.empty() ? "" : values.back();
}

}  // namespace

CompilerCall parse_compiler_call(const Strings& arguments, bool is_nvcc) {
  Strings words = arguments;
  for (const std::string& file : is_nvcc ? take_option(words, {"--options-file", "-optf"}) : Strings{}) {
    append(words, shell_split(read_file(file).value_or("")));
  }
  CompilerCall call;
  call.object = last_value(words, {"-o", "--output-file"});
  call.depfile = last_value(words, {"-MF", "--dependency-output"});
  call.target = last_value(words, {"-MT", "-MQ", "--dependency-target-name"});
  const std::string language = last_value(words, {"-x", "--x"});
  call.system_dirs = take_system_dirs(words);
  bool compiles = false;
  bool lists_files = false;
  std::erase(words, "-fdiagnostics-color=always");  // cuext reads the errors
  // CMake and Meson name a precompiled header so; Meson gives the warning's flag to every source.
  const bool has_pch = has(words, "-Winvalid-pch") && has(words, "-include");
  bool is_unusual = has_pch || (!language.empty() && language != (is_nvcc ? "cu" : "c++"));
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool has_next = i + 1 < words.size();
    is_unusual = is_unusual || matches_any(kOtherOutput, word);
    if (has(kTakesValue, word) && has_next) {
      append(call.flags, word == "-D" || word == "-U" ? Strings{word + words[i + 1]} : Strings{word, words[i + 1]});
      ++i;
    } else if (word.starts_with("-I")) {
      call.include_dirs.push_back(word == "-I" && has_next ? words[++i] : word.substr(2));
    } else if (word == "-c" || word == "-dc") {
      compiles = true;
      if (word == "-dc") call.flags.emplace_back("-rdc=true");
    } else if (has(kDependencyFlags, word)) {
      lists_files = true;
    } else if (!word.starts_with('-') &&
               has(Strings{".cu", ".cpp", ".cc", ".cxx", ".cuh"}, fs::path(word).extension())) {
      call.sources.push_back(word);
      is_unusual = is_unusual || (is_nvcc && language.empty() && !word.ends_with(".cu"));
    } else {
      call.flags.push_back(word);
    }
  }
  std::erase_if(call.include_dirs, [&](const std::string& folder) { return has(call.system_dirs, folder); });
  append(call.include_dirs, call.system_dirs);
  if (lists_files && call.depfile.empty()) call.depfile = fs::path(call.object).replace_extension(".d");
  if (call.target.empty()) call.target = call.object;
  call.is_plain_compile = compiles && !is_unusual && call.sources.size() == 1 && !call.object.empty();
  return call;
}

std::string depfile_text(const std::string& target, const Strings& files) {
  const auto escaped = [](const std::string& path) {
    return replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ ");
  };
  std::string text = escaped(target) + ":";
  for (const std::string& file : files) text += " \\\n  " + escaped(file);
  return text + "\n";
}

}  // namespace cuext
