#include "probes/binary/notes.hpp"

#include <array>

namespace cuext {

std::string note_assembly(std::string_view text) {
  std::string assembly = fmt::format(
      ".section .note.GNU-stack,\"\",%progbits\n"  // or the module would ask for an executable stack
      ".section {},\"a\",%note\n"
      ".balign 4\n.long {}, {}, {}\n.asciz \"{}\"\n.balign 4\n",
      kFingerprintNote.section, kNoteOwner.size(), text.size(), kFingerprintNote.type,
      kNoteOwner.substr(0, kNoteOwner.size() - 1));
  for (const char byte : text) assembly += fmt::format(".byte {}\n", static_cast<unsigned char>(byte));
  return assembly + ".balign 4\n";
}

std::string note_section(const NoteKind& kind, std::string_view text) {
  const std::array header{static_cast<std::uint32_t>(kNoteOwner.size()), static_cast<std::uint32_t>(text.size()),
                          kind.type};
  std::string bytes(reinterpret_cast<const char*>(header.data()), sizeof header);
  for (const std::string_view part : {kNoteOwner, text}) bytes.append(part).append((4 - part.size() % 4) % 4, '\0');
  return bytes;
}

}  // namespace cuext
