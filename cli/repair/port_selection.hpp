// Which rules of the ports a project needs with these tools.
#pragma once

#include <map>

#include "cli/pairing/pairing.hpp"
#include "cli/repair/ports.hpp"

namespace cuext {

using SourceTexts = std::map<std::string, std::string>;  // by the file's path

/// The folders in which torch's builder finds torch's headers.
Strings torch_include_folders(const Torch& torch);

/// True for a header that a port has put into a project, by a repair or by a patch.
bool is_port_header(const std::string& file);

/// For each file, the rules that match it, in their order. A rule whose name the project defines is left out.
std::map<std::string, std::vector<PortRule>> select_ports(const SourceTexts& texts, const Machine& machine,
                                                          const std::optional<Pairing>& pairing);

}  // namespace cuext
