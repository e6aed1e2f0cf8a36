// The frame of a .keg: its header, section table and whole-file hash. See spec/keg.md.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kera::keg {

inline constexpr std::string_view kMagic{"KEG\0", 4};
/// Changes only if the frame does; all other growth is by new sections, opcodes and attributes.
inline constexpr uint32_t kVersion = 1;

// A reader must understand a section whose tag begins with a capital, and may skip any other.
inline constexpr std::string_view kStrings = "STRS";
inline constexpr std::string_view kTypes = "TYPE";
inline constexpr std::string_view kAttributes = "ATTR";
inline constexpr std::string_view kNodes = "NODE";
inline constexpr std::string_view kRegions = "REGN";
inline constexpr std::string_view kExports = "EXPT";
inline constexpr std::string_view kPositions = "posn";
inline constexpr std::string_view kPassRequests = "pass";
inline constexpr std::string_view kOptimised = "optg";

/// Why bytes are not a .keg that this build can load.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something that a later version of the format may well define.
[[noreturn]] void unknown(std::string_view what);

struct Section {
  std::string_view tag;
  std::string_view bytes;
};

std::string assemble(const std::vector<Section>& sections);
/// Checks the frame and the whole-file hash. The sections point into `file`.
std::vector<Section> disassemble(std::string_view file);

/// Reads the variable-length fields of one section, never past its end.
class Cursor {
 public:
  explicit Cursor(const Section& section) : tag_(section.tag), rest_(section.bytes) {}

  uint64_t number();
  uint32_t number32();
  /// The length of a list, which its items, of a byte or more each, could fill.
  size_t count();
  /// An index into a table of `size` entries.
  size_t index(size_t size);
  /// The number of an enumerator that is at most `last`.
  template <typename Enum>
  Enum choice(Enum last, std::string_view what) {
    const uint64_t value = number();
    if (value > static_cast<uint64_t>(last)) unknown(fmt::format("{} {}", what, value));
    return static_cast<Enum>(value);
  }
  std::string_view bytes(size_t size);
  std::string_view text() { return bytes(count()); }
  void finish() const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  std::string_view tag_;
  std::string_view rest_;
};

}  // namespace kera::keg
