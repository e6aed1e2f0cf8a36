#include "base/source.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace kera {

FileId SourceMap::add(std::string path, std::string portable_path, std::string text) {
  if (text.size() > kMaxSourceBytes) {
    throw UserError(ExitStatus::BadInput, "'" + path + "' is too large: a source may have 1 GiB");
  }
  std::vector<uint32_t> line_starts{0};
  for (size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 1)) {
    line_starts.push_back(static_cast<uint32_t>(at + 1));
  }
  std::vector<uint32_t> continuations;
  for (uint32_t at = 0; at < text.size(); ++at) {
    if (is_continuation_byte(text[at])) continuations.push_back(at);
  }
  files_.push_back({std::move(path), std::move(portable_path), std::move(text),
                    std::move(line_starts), std::move(continuations)});
  return FileId(files_.size() - 1);
}

uint32_t SourceFile::line_of(uint32_t offset) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(line_starts, offset) - line_starts.begin());
}

uint32_t SourceFile::column_of(uint32_t offset) const {
  uint32_t start = line_starts[line_of(offset) - 1];
  if (start == 0 && text.starts_with(kByteOrderMark)) {
    start = std::min<uint32_t>(offset, kByteOrderMark.size());
  }
  const auto skipped = std::ranges::lower_bound(continuations, offset) -
                       std::ranges::lower_bound(continuations, start);
  return offset - start - static_cast<uint32_t>(skipped) + 1;
}

const SourceFile* SourceMap::find(std::string_view portable_path) const {
  const auto found = std::ranges::find(files_, portable_path, &SourceFile::portable_path);
  return found == files_.end() ? nullptr : &*found;
}

Position SourceMap::position(Span span) const {
  if (!span.file) return {};
  const SourceFile& file = (*this)[span.file];
  return {file.portable_path, file.line_of(span.begin), file.column_of(span.begin)};
}

}  // namespace kera
