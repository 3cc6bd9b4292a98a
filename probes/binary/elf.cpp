#include "probes/binary/elf.hpp"

#include <gelf.h>

#include <memory>
#include <stdexcept>

#include "probes/support/files.hpp"

namespace cuext {
namespace {

constexpr std::string_view kNoteOwner{"cuext\0", 6};
constexpr GElf_Word kFingerprintNote = 0x43580001;  // "CX", 1: low numbers would show in readelf as generic notes

void require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

std::optional<std::string> read_note(Elf_Data* data) {
  GElf_Nhdr header{};
  size_t name = 0;
  size_t text = 0;
  for (size_t at = 0; data != nullptr && (at = gelf_getnote(data, at, &header, &name, &text)) != 0;) {
    const auto* bytes = static_cast<const char*>(data->d_buf);
    if (header.n_type == kFingerprintNote && std::string_view(bytes + name, header.n_namesz) == kNoteOwner) {
      return std::string(bytes + text, header.n_descsz);
    }
  }
  return std::nullopt;
}

/// Calls `visit` with the header and the content of each section of that type.
void each_section(Elf* elf, GElf_Word type, const std::function<void(const GElf_Shdr&, Elf_Scn*)>& visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) visit(header, section);
  }
}

Strings read_needed(Elf* elf) {
  Strings needed;
  each_section(elf, SHT_DYNAMIC, [&](const GElf_Shdr& header, Elf_Scn* section) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Dyn entry{};
    for (int i = 0; data != nullptr && gelf_getdyn(data, i, &entry) != nullptr; ++i) {
      const char* name = entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : nullptr;
      if (name != nullptr) needed.emplace_back(name);
    }
  });
  return needed;
}

Strings read_versions(Elf* elf) {
  Strings versions;
  each_section(elf, SHT_GNU_verdef, [&](const GElf_Shdr& header, Elf_Scn* section) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Verdef entry{};
    GElf_Verdaux naming{};
    for (GElf_Word at = 0, count = 0; count < header.sh_info; at += entry.vd_next, ++count) {
      if (gelf_getverdef(data, static_cast<int>(at), &entry) == nullptr ||
          gelf_getverdaux(data, static_cast<int>(at + entry.vd_aux), &naming) == nullptr) {
        return;
      }
      if (const char* name = elf_strptr(elf, header.sh_link, naming.vda_name)) versions.emplace_back(name);
      if (entry.vd_next == 0) return;
    }
  });
  return versions;
}

/// Throws std::invalid_argument if the file can't be opened.
void with_elf(const fs::path& path, const std::function<void(Elf*)>& use) {
  static const unsigned library_ready = elf_version(EV_CURRENT);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(is_file(path) ? std::fopen(path.c_str(), "rbe") : nullptr,
                                                             std::fclose);
  require(file != nullptr && library_ready != EV_NONE, "it can't be opened");
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fileno(file.get()), ELF_C_READ, nullptr), elf_end);
  use(elf.get());
}

Binary parse(Elf* elf, std::uintmax_t size) {
  GElf_Ehdr header{};
  require(elf != nullptr && gelf_getehdr(elf, &header) != nullptr, "it is not an ELF file");
  require(header.e_type == ET_DYN, "it is not a shared library");
  const auto fits = [&](std::uintmax_t offset, std::uintmax_t length) {
    return offset <= size && length <= size - offset;
  };
  require(fits(header.e_shoff, std::uintmax_t{header.e_shnum} * header.e_shentsize), "it is truncated");
  Binary binary;
  for (int i = 0; i < header.e_phnum; ++i) {
    GElf_Phdr segment{};
    require(gelf_getphdr(elf, i, &segment) != nullptr && fits(segment.p_offset, segment.p_filesz), "it is truncated");
    if (segment.p_type != PT_NOTE || binary.note) continue;
    binary.note = read_note(elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset), segment.p_filesz,
                                                 segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
  }
  each_section(elf, SHT_NOTE, [&](const GElf_Shdr& /*header*/, Elf_Scn* section) {  // one added after linking
    if (!binary.note) binary.note = read_note(elf_getdata(section, nullptr));
  });
  binary.needed = read_needed(elf);
  binary.versions = read_versions(elf);
  return binary;
}

}  // namespace

bool Binary::links_torch() const {
  return std::any_of(needed.begin(), needed.end(), [](const std::string& library) {
    return library.starts_with("libtorch.") || library.starts_with("libtorch_") || library.starts_with("libc10");
  });
}

Binary read_binary(const fs::path& path) {
  Binary binary;
  try {
    with_elf(path, [&](Elf* elf) { binary = parse(elf, fs::file_size(path)); });
  } catch (const std::invalid_argument& error) {
    binary.problem = error.what();
  }
  return binary;
}

Version newest_glibcxx(const fs::path& library) {
  Version newest;
  for (const std::string& name : read_binary(library).versions) {
    newest = std::max(newest, Version::parse(after(name, "GLIBCXX_").value_or("")));
  }
  return newest;
}

Strings find_constants(const fs::path& library, const std::function<bool(std::string_view)>& wanted) {
  Strings found;
  if (!read_binary(library).problem.empty()) return found;
  with_elf(library, [&](Elf* elf) {
    each_section(elf, SHT_PROGBITS, [&](const GElf_Shdr& header, Elf_Scn* section) {
      const bool constant = (header.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) == SHF_ALLOC;
      const Elf_Data* data = constant ? elf_getdata(section, nullptr) : nullptr;
      if (data == nullptr) return;
      for (std::string_view rest(static_cast<const char*>(data->d_buf), data->d_size); !rest.empty();) {
        const std::string_view text = rest.substr(0, rest.find('\0'));
        if (!text.empty() && wanted(text)) found.emplace_back(text);
        rest.remove_prefix(std::min(rest.size(), text.size() + 1));
      }
    });
  });
  return found;
}

std::string note_assembly(std::string_view text) {
  std::string assembly = fmt::format(
      ".section .note.GNU-stack,\"\",%progbits\n"  // or the module would ask for an executable stack
      ".section .note.cuext,\"a\",%note\n"
      ".balign 4\n.long {}, {}, {}\n.asciz \"{}\"\n.balign 4\n",
      kNoteOwner.size(), text.size(), kFingerprintNote, kNoteOwner.substr(0, kNoteOwner.size() - 1));
  for (const char byte : text) assembly += fmt::format(".byte {}\n", static_cast<unsigned char>(byte));
  return assembly + ".balign 4\n";
}

std::string note_section(std::string_view text) {
  const GElf_Nhdr header{static_cast<GElf_Word>(kNoteOwner.size()), static_cast<GElf_Word>(text.size()),
                         kFingerprintNote};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  for (const std::string_view part : {kNoteOwner, text}) bytes.append(part).append((4 - part.size() % 4) % 4, '\0');
  return bytes;
}

}  // namespace cuext
