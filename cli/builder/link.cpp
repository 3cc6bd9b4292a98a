#include "cli/builder/link.hpp"

#include "cli/builder/cub_symbols.hpp"
#include "cli/builder/invoke.hpp"
#include "probes/log/first_error.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/plain_alias.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

std::string module_key(const ModuleJob& job, const BuiltModule& module) {
  Key key;
  key.add("fingerprint", module.fingerprint).add("context", job.context);
  key.add("flags", job.link_flags).add("device flags", job.device_link_flags);
  for (const Compiled& unit : module.units) key.add("object", unit.object);
  return key.hex();
}

/// Joins relocatable device code, and returns the object that holds it.
fs::path link_device_code(const ModuleJob& job, const Strings& objects, const fs::path& folder) {
  const fs::path links = folder / "links";
  Strings argv = {plain_alias(job.nvcc, links), "-ccbin", plain_alias(job.linker, links), "-Xcompiler=-fPIC"};
  for (const std::string& flag : job.device_link_flags) {
    argv.push_back(flag.starts_with("-L") ? "-L" + plain_alias(job.project / flag.substr(2), links).string() : flag);
  }
  append(argv, objects);
  append(argv, {"-o", folder / "device.o"});
  run_tool(argv, job.project, folder);
  return folder / "device.o";
}

/// The stage only links to a large library, so it can change after the fingerprint has taken its hash.
void check_linked_files(const ModuleJob& job) {
  for (const auto& [file, hash] : job.known.sources) {
    if (file.ends_with(".py") || has(job.generated, file) || sha256_file(job.project / file) == hash) continue;
    throw ToolFailure{job.linker, fmt::format("{}: error: it changed during the build; build again", file)};
  }
}

Fingerprint fingerprint_of(const ModuleJob& job, const std::vector<Compiled>& units) {
  Fingerprint fingerprint = job.known;
  for (size_t i = 0; i < units.size(); ++i) {
    const fs::path source = job.units.at(i).source;
    fingerprint.provenance["headers " + (source.is_absolute() ? source.filename() : source).string()] =
        units[i].headers;
    if (source.is_absolute()) {
      const auto read = units[i].project_files.find(source);
      fingerprint.provenance["outside " + source.filename().string()] =
          read == units[i].project_files.end() ? sha256_file(source) : read->second;
    }
    if (!units[i].added_includes.empty()) fingerprint.provenance["repair missing-std-include"] = "applied";
    if (job.repair && !units[i].cub.empty()) fingerprint.provenance["repair cub-symbol-clash"] = "applied";
    for (const auto& [file, hash] : units[i].project_files) {
      if (fs::path(file).is_absolute()) continue;
      if (job.repaired.contains(file)) fingerprint.provenance["repaired " + file] = hash;
      if (!has(job.generated, file)) {
        fingerprint.sources[file] = job.repaired.contains(file) ? job.repaired.at(file) : hash;
        continue;
      }
      // The user's tree does not hold this text, so verify compares what it was made from.
      fingerprint.provenance["generated " + file] = hash;
      fingerprint.sources.insert(job.originals.begin(), job.originals.end());
    }
  }
  return fingerprint;
}

}  // namespace

std::optional<BuiltModule> find_linked(const ModuleJob& job, const std::vector<Compiled>& units) {
  BuiltModule module{"", fingerprint_of(job, units).text(), units, true};
  module.binary = read_as<std::string>(recall("modules", module_key(job, module))).value_or("");
  return find_blob(module.binary) ? std::optional(module) : std::nullopt;
}

BuiltModule link(const ModuleJob& job, const std::vector<Compiled>& units, const fs::path& folder) {
  BuiltModule module{"", fingerprint_of(job, units).text(), units, false};
  write_file(folder / "note.s", note_assembly(module.fingerprint));
  Strings objects;
  for (size_t i = 0; i < units.size(); ++i) {  // named after their sources, for the linker's messages
    const std::string name = fs::path(job.units.at(i).source).filename();
    objects.push_back(folder / fmt::format("{}-{}.o", i, is_plain(name) ? name : "unit"));
    replace_with_copy(blob_path(units[i].object), objects.back());
  }
  if (!job.device_link_flags.empty()) objects.push_back(link_device_code(job, objects, folder));
  Strings argv = {job.linker, "-shared", "-pthread", "-o", folder / "module.so", folder / "note.s"};
  append(argv, objects);
  append(argv, job.link_flags);
  if (job.repair && std::any_of(units.begin(), units.end(), [](const Compiled& unit) { return !unit.cub.empty(); })) {
    hide_cub_symbols(argv, folder);
  }
  run_tool(argv, job.project, folder);
  check_linked_files(job);
  module.binary = store_blob(folder / "module.so");
  remember("modules", module_key(job, module), module.binary);
  return module;
}

std::string linked_once(const std::string& key, const std::string& failure,
                        const std::function<fs::path(const fs::path&)>& make) {
  std::string blob = read_as<std::string>(recall("modules", key)).value_or("");
  if (find_blob(blob)) return blob;
  const TempFolder scratch = make_scratch();
  try {
    blob = store_blob(make(scratch.path()));
  } catch (const ToolFailure& tool) {
    throw Stop(error("link-failed", failure, first_error(tool.output)).with_fix("Install binutils."));
  }
  remember("modules", key, blob);
  return blob;
}

std::string with_note(const std::string& blob, const NoteKind& kind, const std::string& text,
                      const fs::path& compiler) {
  const std::string key = Key().add("binary", blob).add(kind.section, text).hex();
  return linked_once(key, "objcopy can't add a note to the module", [&](const fs::path& folder) {
    write_file(folder / "note", note_section(kind, text));
    const std::string named = trim(run_tool({compiler, "-print-prog-name=objcopy"}, folder, folder));
    run_tool({find_program(named).value_or(named), "--add-section", fmt::format("{}=note", kind.section),
              blob_path(blob), "noted.so"},
             folder, folder);
    return folder / "noted.so";
  });
}

}  // namespace cuext
