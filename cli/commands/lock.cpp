#include "cli/build/lock_environment.hpp"
#include "cli/commands/build_run.hpp"
#include "cli/commands/command.hpp"
#include "probes/platform/files.hpp"

namespace cuext {
namespace {

class LockCommand : public Subcommand {
 public:
  void declare(CLI::App& app) override {
    describe_command(app, "Record tools, torch, archs and sources in cuext.lock", "cuext lock . --arch '8.0;9.0'");
    app.add_option("TARGET", flags_.targets, "What to record (default: this folder): " + target_kinds());
    flags_.declare_compiling(app);
    flags_.declare_machine(app);
    add_output(app, output, flags_.settings);
  }

  void run(Report& report) override {
    if (flags_.targets.empty()) flags_.targets = {"."};
    BuildRun run(flags_, BuildRun::Purpose::kLock, {}, report);
    with_cache(cache_limit(), report, [&] {
      if (!run.describe() || !run.plan()) return;
      const fs::path file = run.lock_folder() / kLockName;
      const bool is_set_up = contains(read_file(file).value_or(""), "[environment]");
      const std::optional<LockedEnvironment> kept = is_set_up ? read_locked_environment(file) : std::nullopt;
      write_file(file, lock_text(run.lock()) + (kept ? environment_text(*kept) : ""));
      report.lock = file;
    });
  }

 private:
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Subcommand> lock_command() { return std::make_unique<LockCommand>(); }

}  // namespace cuext
