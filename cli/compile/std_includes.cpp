#include "cli/compile/std_includes.hpp"

#include "cli/compile/invoke.hpp"
#include "cli/compile/narrow.hpp"
#include "cli/repair/ports.hpp"
#include "cli/repair/repair_rules.hpp"
#include "probes/platform/files.hpp"
#include "probes/source/undeclared.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

/// As a file in the cache, which stays while objects depend on it.
fs::path unpacked_port(const std::string& header) {
  const std::string_view text = port_header(header);
  fs::path file = cache_folder("embedded") / sha256(text).substr(0, 16) / header;
  refresh_file(file, text);
  return file;
}

}  // namespace

std::vector<MissingInclude> find_missing_includes(const CompileJob& job, const SourceNames& names,
                                                  const fs::path& folder, IncludeSearch search) {
  return find_missing_includes(
      job, names, [&] { return preprocess(job, folder); }, search);
}

std::vector<MissingInclude> find_missing_includes(const CompileJob& job, const SourceNames& names,
                                                  const std::function<std::string()>& preprocessed,
                                                  IncludeSearch search) {
  const bool only_common = search == IncludeSearch::kCommon;
  // torch's headers bring all the common ones.
  if (!job.repair || (only_common && uses_torch(names)) || fs::path(job.source).extension() == ".c") return {};
  std::map<std::string, std::string> headers;
  for (const ImplicitInclude& row : repairs_preset().implicit_includes) {
    for (const std::string& name : row.is_common() || !only_common ? row.names : Strings{}) {
      if ((names.names.contains(name) || names.qualified.contains(name)) && !names.macros.contains(name))
        headers[name] = row.headers.at(0);
    }
  }
  if (headers.empty()) return {};
  const auto is_own = [&](const std::string& file) { return names.files.contains(tidy_path(job.project, file)); };
  std::vector<MissingInclude> missing;
  for (const UndeclaredUse& use : undeclared_uses(preprocessed(), headers, is_own))
    missing.push_back({headers.at(use.name), use.name, tidy_path(job.project, use.file), use.line});
  return missing;
}

std::vector<MissingInclude> find_preludes(const CompileJob& job, std::string_view output) {
  std::vector<MissingInclude> missing;
  for (const Prelude& row : repairs_preset().preludes) {
    if (job.repair && contains(output, row.error)) missing.push_back({row.header, row.name, job.source, 1});
  }
  return missing;
}

CompileJob with_includes(CompileJob job, const std::vector<MissingInclude>& missing) {
  for (const MissingInclude& each : missing) {
    if (each.header.starts_with(kPortFolder)) {
      const Strings first = gcc::forced_include(unpacked_port(each.header));
      job.flags.insert(job.flags.begin(), first.begin(), first.end());
    } else {
      append(job.flags, gcc::forced_include(each.header));
    }
  }
  return job;
}

Finding missing_include_finding(const std::string& owner, const std::vector<MissingInclude>& missing) {
  Strings places;
  for (const MissingInclude& each : missing) {
    const std::string place = fmt::format("{}:{}: {} needs <{}>", each.file, each.line, each.name, each.header);
    if (!has(places, place)) places.push_back(place);
  }
  return warning("missing-std-include", owner + " lacks an #include that newer compilers need; cuext adds it",
                 first_places(places))
      .with_fix("cuext build --print-patch gives the changes, so that pip can build it too.");
}

}  // namespace cuext
