#include "elf/file.h"

#include "elf/machines.h"
#include "machine/bytes.h"

namespace kera::elf {
namespace {

/// The largest page of the three machines.
constexpr uint64_t kPageBytes = 0x10000;

uint32_t permissions_of(const Section& section) {
  return PF_R | ((section.flags & SHF_WRITE) != 0 ? PF_W : 0) |
         ((section.flags & SHF_EXECINSTR) != 0 ? PF_X : 0);
}

}  // namespace

uint32_t StringTable::add(std::string_view text) {
  const size_t start = bytes_.size();
  bytes_.append(text).push_back('\0');
  return start;
}

Section& File::add(Section section) {
  section.index = sections_.size() + 1;
  return sections_.emplace_back(std::move(section));
}

void File::place(Section& section) {
  section.offset = machine::round_up(end_, static_cast<int64_t>(section.alignment));
  end_ = section.offset + (section.type == SHT_NOBITS ? 0 : section.bytes.size());
  ++placed_;
}

void File::load_at(uint64_t base) {
  // Three loaded segments, a note, the unwind index, the dynamic section and the stack.
  constexpr size_t kMostSegments = 7;
  end_ += kMostSegments * sizeof(Elf64_Phdr);
  segments_.push_back({PT_LOAD, PF_R, 0, base, base, end_, end_, kPageBytes});
  std::vector<Elf64_Phdr> others;
  for (Section& section : sections_) {
    place(section);
    const uint32_t permissions = permissions_of(section);
    // A page of the file may be mapped twice, but no page of memory has two permissions.
    const bool starts_segment = permissions != segments_.back().p_flags;
    if (starts_segment) base += kPageBytes;
    section.address = base + section.offset;
    const uint64_t size = section.bytes.size();
    Elf64_Phdr own{section.segment_type, permissions, section.offset, section.address,
                   section.address,      size,        size,           section.alignment};
    if (own.p_type != PT_NULL) others.push_back(own);
    if (starts_segment) {
      own.p_type = PT_LOAD;
      own.p_align = kPageBytes;
      segments_.push_back(own);
    }
    Elf64_Phdr& loaded = segments_.back();
    loaded.p_filesz = end_ - loaded.p_offset;
    loaded.p_memsz = section.address + size - loaded.p_vaddr;
  }
  segments_.insert(segments_.end(), others.begin(), others.end());
  segments_.push_back({.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W, .p_align = 16});
}

std::string File::finish(uint64_t entry) {
  Section& name_section = add({".shstrtab", SHT_STRTAB});
  StringTable names;
  std::vector<Elf64_Shdr> headers(1);
  for (const Section& section : sections_) headers.push_back({.sh_name = names.add(section.name)});
  name_section.bytes = names.bytes();
  while (placed_ < sections_.size()) place(sections_[placed_]);

  const MachineFacts& facts = facts_of(machine_);
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = type_,
      .e_machine = facts.number,
      .e_version = EV_CURRENT,
      .e_entry = entry,
      .e_phoff = segments_.empty() ? 0 : sizeof(Elf64_Ehdr),
      .e_shoff = machine::round_up(end_, 8),
      .e_flags = facts.flags,
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_phentsize = static_cast<uint16_t>(segments_.empty() ? 0 : sizeof(Elf64_Phdr)),
      .e_phnum = static_cast<uint16_t>(segments_.size()),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = static_cast<uint16_t>(headers.size()),
      .e_shstrndx = name_section.index};
  std::string bytes = bytes_of(header) + bytes_of_all(segments_);
  for (const Section& section : sections_) {
    Elf64_Shdr& own = headers[section.index];
    own = {own.sh_name,       section.type,         section.flags, section.address,
           section.offset,    section.bytes.size(), section.link,  section.info,
           section.alignment, section.entry_bytes};
    bytes.resize(section.offset);
    if (section.type != SHT_NOBITS) bytes += section.bytes;
  }
  bytes.resize(header.e_shoff);
  return bytes + bytes_of_all(headers);
}

}  // namespace kera::elf
