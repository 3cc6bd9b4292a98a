#include "cli/pairing/companions.hpp"

#include "probes/support/files.hpp"

namespace cuext {

Strings host_compile_flags(const Machine& machine, const HostCompiler& compiler) {
  const Strings& folders = machine.python.include_dirs;
  const bool system_python = !folders.empty() && is_within(folders[0], "/usr/include");
  return compiler.has_sysroot && system_python ? Strings{"-idirafter/usr/include"} : Strings{};
}

Strings host_link_flags(const Machine& machine, const HostCompiler& compiler) {
  if (!machine.torch || !machine.torch->glibcxx.known() || compiler.glibcxx <= machine.torch->glibcxx ||
      !compiler.has_static_libstdcxx) {
    return {};
  }
  return {machine.torch->libstdcxx, "-l:libstdc++.a", "-Wl,--exclude-libs,libstdc++.a"};
}

Strings cuda_include_dirs(const Machine& machine, const Toolkit& toolkit) {
  Strings folders = {toolkit.include_dir, toolkit.include_dir / "cccl"};
  if (!toolkit.has_math_headers) append(folders, nvidia_wheel_folders(machine.python, "include"));
  // Naming /usr/include would move it ahead of libstdc++'s wrappers, whose #include_next then fails.
  std::erase_if(folders, [](const std::string& folder) { return folder == "/usr/include" || !is_folder(folder); });
  return folders;
}

Strings cuda_library_dirs(const Machine& machine, const Toolkit& toolkit) {
  Strings folders = toolkit.library_dirs;
  append(folders, nvidia_wheel_folders(machine.python, "lib"));
  return folders;
}

}  // namespace cuext
