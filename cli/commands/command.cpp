#include "cli/commands/command.hpp"

#include "cli/commands/report/annotations.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"

namespace cuext {

bool print(const std::string& text, std::FILE* stream) {
  return std::fputs(text.c_str(), stream) >= 0 && std::fflush(stream) == 0;
}

std::string Subcommand::rendered(const Report& report, std::FILE* stream) const {
  const bool colour = is_terminal(stream) && env_var("NO_COLOR").empty() && env_var("TERM") != "dumb";
  return output.json ? to_text(render_json(report), 2) + "\n" : render_text(report, output.verbose, colour);
}

int Subcommand::finish_with_patch(const Report& report) const {
  if (output.json) return Subcommand::finish(report);
  print_report(report, stderr);
  return print(report.patch.value_or(""), stdout) ? report.exit_status() : 1;
}

bool Subcommand::print_report(const Report& report, std::FILE* stream) const {
  if (!print(rendered(report, stream), stream) && stream == stdout) return false;
  if (env_var("GITHUB_ACTIONS") == "true")
    print(annotations(report.shown(output.verbose), real_path(env_var_if_set("GITHUB_WORKSPACE").value_or("."))),
          stderr);
  return true;
}

}  // namespace cuext
