#include "cli/build/backends/pyproject.hpp"

#include "cli/build/backends/recorded.hpp"
#include "cli/build/project.hpp"
#include "probes/project/pyproject.hpp"

namespace cuext {
namespace {

class PyprojectBackend : public RecordedBackend {
 public:
  bool detect(const Project& project) const override {
    return project.target.jit_scripts.empty() && uses_backend(project.target.folder);
  }

  /// Only names come of it, so the external backend takes over.
  void describe(Project& project, const Python& python) const override {
    if (!project.target.arguments.setup_args.empty() && project.target.folder == project.target.named) {
      throw BadInput(
          error("usage", fmt::format("{} is built by {}, and not by a setup.py that could take --setup-arg",
                                     project.target.folder, read_build_system(project.target.folder).backend))
              .with_fix("Give its backend settings with -C KEY=VALUE."));
    }
    project.request.uses_backend = true;
    record(project, python);
  }
};

}  // namespace

const Backend& pyproject_backend() {
  static const PyprojectBackend backend;
  return backend;
}

}  // namespace cuext
