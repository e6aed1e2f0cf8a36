// Source text, and positions in it.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/id.h"

namespace kera {

using FileId = Id<struct FileTag>;

inline constexpr size_t kMaxSourceBytes = size_t{1} << 30;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Whether a byte of UTF-8 continues a code point that an earlier byte began.
constexpr bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }

/// The bytes [begin, end) of a file.
struct Span {
  FileId file;
  uint32_t begin = 0;
  uint32_t end = 0;
  bool operator==(const Span&) const = default;
};

/// A place that can be named without its text. Counts from 1; columns count code points.
struct Position {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  bool operator==(const Position&) const = default;
};

struct SourceFile {
  /// As the user would type it; shown in diagnostics.
  std::string path;
  /// Relative to the root module's folder, so that stored files do not depend on where it is.
  std::string portable_path;
  std::string text;
  std::vector<uint32_t> line_starts;
  /// Offsets of continuation bytes, so that a column costs a search even on a very long line.
  std::vector<uint32_t> continuations;

  /// Both count from 1.
  uint32_t line_of(uint32_t offset) const;
  uint32_t column_of(uint32_t offset) const;
};

class SourceMap {
 public:
  FileId add(std::string path, std::string portable_path, std::string text);
  const SourceFile& operator[](FileId file) const { return files_[file.index]; }
  /// Null if no file has that path.
  const SourceFile* find(std::string_view portable_path) const;
  /// Where `span` begins, under the file's portable path.
  Position position(Span span) const;

 private:
  std::deque<SourceFile> files_;
};

}  // namespace kera
