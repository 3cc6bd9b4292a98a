#include "cli/package/delivery.hpp"

#include <utility>

#include "cli/findings/full_disk.hpp"
#include "cli/package/copy_out.hpp"
#include "cli/package/editable.hpp"
#include "cli/package/import_precedence.hpp"
#include "cli/package/in_place.hpp"
#include "cli/package/install.hpp"
#include "probes/platform/space.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

/// Warns where `import`, from here, would not reach what was just installed.
void check_reachable(const Tree& tree, const Placed& placed, const Python& python, Findings& findings) {
  const Strings folders = {fs::current_path()};
  for (const Lookup& lookup : locate_modules(python, {tree.receipt.modules, folders}).lookups) {
    const ImportedFile imported = find_imported_file(lookup, folders);
    append(findings, imported.findings);
    if (sha256_file(placed.modules.at(lookup.name)) == sha256_file(imported.file)) continue;
    const fs::path& first = imported.file.empty() ? lookup.installed.package : imported.file;
    findings.push_back(
        warning("module-shadowed", fmt::format("{} is installed in {}, but Python finds {} first", lookup.name,
                                               placed.root, first.empty() ? "something else" : first)));
  }
}

/// A delivery that would run out of room does not start. A file may be written several `times`.
void check_room(const Output& output, int times, const std::string& advice) {
  const FileHashes& files = output.receipt.files;
  const auto is_there = [&](const auto& file) { return sha256_file(output.folder / file.first) == file.second; };
  std::uintmax_t bytes = 0;
  for (const auto& [name, file] : output.content)  // a script also gets its bytecode
    bytes += fs::file_size(file) * (times + (name.ends_with(".py") ? 2 : 0));
  try {
    require_space(output.folder, bytes, 2 * files.size());
  } catch (const fs::filesystem_error&) {
    if (!std::all_of(files.begin(), files.end(), is_there)) throw Stop(full_disk(output.folder, advice));
  }
}

Placed placed_under(const Tree& tree, const fs::path& root) {
  Placed placed{root, {}};
  for (size_t i = 0; i < tree.binaries.size(); ++i)
    placed.modules[tree.receipt.modules.at(i)] = root / tree.binaries[i];
  return placed;
}

/// What --out is to do.
struct OutPlan {
  std::vector<Placed> placed;
  std::vector<Output> outputs;
  std::vector<InPlace> in_place;
};

OutPlan plan_out(const std::vector<Deliverable>& all, const Destination& destination) {
  const fs::path& out = *destination.out;
  OutPlan whole;
  auto& [placed, outputs, in_place] = whole;
  for (const auto& [tree, python, stage] : all) {
    placed.push_back(placed_under(tree, out));
    std::optional<InPlace> plan = InPlace::plan(tree, stage, out, destination.out_is_target);
    append(outputs, plan ? plan->outputs() : std::vector{whole_copy(tree, out)});
    if (!plan) continue;
    if (const std::optional<Finding> conflict = plan->find_hiding_file()) throw Stop(*conflict);
    for (size_t i = 0; i < tree.binaries.size(); ++i)
      placed.back().modules[tree.receipt.modules.at(i)] = plan->place(tree.binaries[i]);
    in_place.push_back(std::move(*plan));
  }
  for (const Output& output : outputs) check_room(output, 1, kMoveOut);
  return whole;
}

std::vector<Placed> deliver_out(const std::vector<Deliverable>& all, const Destination& destination) {
  const OutPlan plan = plan_out(all, destination);
  copy_out(plan.outputs);
  for (const InPlace& each : plan.in_place) each.link();
  return plan.placed;
}

/// An editable install of the same project stays one.
Placed deliver_installed(const Deliverable& one, bool editable, Findings& findings) {
  const Tree& tree = one.tree;
  const std::optional<fs::path> project = project_of(tree);
  const fs::path earlier = editable_source(tree.receipt.name, one.python);
  const bool stays = project && same_file(earlier, *project);
  if (stays && !editable) {
    findings.push_back(
        note("editable-install", fmt::format("{} is an editable install, and stays one", tree.receipt.name))
            .with_command({one.python.executable, "-m", "pip", "uninstall", tree.receipt.name}));
  } else if (!stays && !earlier.empty()) {
    findings.push_back(warning("editable-install", fmt::format("this replaces the editable install of {} from {}",
                                                               tree.receipt.name, earlier))
                           .with_fix("Edits there no longer count. To go back, build that folder with -e."));
  }
  if (!project || !(editable || stays)) return placed_under(tree, install(tree, one.python));
  Placed placed = deliver_out({one}, {.out = project}).at(0);
  install_editable(tree, one.python);
  return placed;
}

/// A folder in which the user has edited a file is left to them.
Placed deliver_to_cache(const Tree& tree) {
  for (std::string name = to_text(tree.receipt);; name += "+") {
    Output output = whole_copy(tree, cache_folder("trees") / sha256(name).substr(0, 16));
    output.is_private = true;
    if (find_conflict(output)) continue;
    copy_out({output});
    mark_used(output.folder);
    return placed_under(tree, output.folder);
  }
}

/// Makes --out absolute. Throws BadInput if it can't be written in.
void settle_out(Destination& destination) {
  fs::path existing = real_path(*destination.out);
  destination.out = existing.has_filename() ? existing : existing.parent_path();
  while (!is_folder(existing) && !is_file(existing)) existing = existing.parent_path();
  if (is_file(existing) || !ensure_writable_folder(existing)) {
    throw BadInput(error("io-error", fmt::format("--out: can't write in {}", existing))
                       .with_fix("Give --out a folder that you can write in."));
  }
}

}  // namespace

void check_destination(Destination& destination, const Python& python) {
  if (destination.install) check_installable(python);
  if (destination.out) settle_out(destination);
}

void check_deliverable(const Deliverable& one, const Destination& destination) {
  if (!destination.out) return;
  const OutPlan plan = plan_out({one}, destination);
  for (const Output& output : plan.outputs) {
    if (const std::optional<Finding> conflict = find_conflict(output)) throw Stop(*conflict);
  }
}

std::vector<Placed> deliver_all(const std::vector<Deliverable>& all, const Destination& destination,
                                Findings& findings) {
  for (const Deliverable& each : all) {  // the wheel is kept too
    if (destination.install && !each.python.install_dirs.empty())
      check_room(whole_copy(each.tree, each.python.install_dirs[0]), 2, "use --out");
  }
  std::vector<Placed> placed = destination.out ? deliver_out(all, destination) : std::vector<Placed>(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const Tree& tree = all[i].tree;
    const Python& python = all[i].python;
    if (destination.install) {
      placed[i] = deliver_installed(all[i], destination.editable, findings);
      check_reachable(tree, placed[i], python, findings);
    } else if (!destination.out) {
      placed[i] = deliver_to_cache(tree);
    }
  }
  return placed;
}

}  // namespace cuext
