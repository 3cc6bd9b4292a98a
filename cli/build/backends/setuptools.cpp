#include "cli/build/backends/setuptools.hpp"

#include "cli/build/backends/recorded.hpp"
#include "cli/build/project.hpp"
#include "probes/project/pyproject.hpp"

namespace cuext {
namespace {

class SetuptoolsBackend : public RecordedBackend {
 public:
  bool detect(const Project& project) const override {
    return project.target.jit_scripts.empty() && !uses_backend(project.target.folder);
  }
  void describe(Project& project, const Python& python) const override {
    for (const std::string& setting : project.target.arguments.config_settings) {
      if (setting.starts_with("--build-option=") || setting.starts_with("--global-option=")) continue;
      if (project.target.folder != project.target.named) continue;  // it may be meant for a sibling
      throw BadInput(
          error("usage", fmt::format("{} is built by setuptools, which has no config setting {}", project.target.folder,
                                     setting.substr(0, setting.find('='))))
              .with_fix("It knows --build-option and --global-option. To give setup.py an argument, use --setup-arg."));
    }
    record(project, python);
  }
};

}  // namespace

const Backend& setuptools_backend() {
  static const SetuptoolsBackend backend;
  return backend;
}

}  // namespace cuext
