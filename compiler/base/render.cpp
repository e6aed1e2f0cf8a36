// Shows a diagnostic with the source lines it is about.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/diagnostics.h"
#include "base/utf8.h"

namespace kera {
namespace {

constexpr std::string_view kRed = "1;31";
constexpr std::string_view kBlue = "1;34";
constexpr std::string_view kBold = "1";

/// Of a longer line, this many bytes are shown on each side of a label's start.
constexpr uint32_t kReach = 120;

/// Combining accents take no column, and the main East Asian blocks and emoji take two.
size_t columns_of(char32_t c) {
  if ((c >= 0x300 && c <= 0x36F) || (c >= 0x200B && c <= 0x200D) || c == 0xFEFF) return 0;
  const bool is_wide = (c >= 0x2E80 && c <= 0xA4CF) || (c >= 0xAC00 && c <= 0xD7A3) ||
                       (c >= 0xFF01 && c <= 0xFF60) || (c >= 0x1F300 && c <= 0x1FAFF);
  return is_wide ? 2 : 1;
}

/// Text that is safe to send to a terminal.
struct Printable {
  std::string text;
  size_t columns = 0;

  explicit Printable(std::string_view raw) {
    while (!raw.empty()) {
      const auto [c, length] = decode_utf8(raw);
      if (c == '\t') {
        text += "    ";
        columns += 4;
      } else {
        text += is_unsafe_to_show(c) || c == CodePoint::kInvalid ? "\uFFFD" : raw.substr(0, length);
        columns += columns_of(c);
      }
      raw.remove_prefix(length);
    }
  }
};

struct Mark {
  Span span;
  std::string_view text;
  bool is_primary = false;
  uint32_t line = 0;
};

/// The bytes [begin, end) of a line that are shown.
struct Window {
  uint32_t begin = 0;
  uint32_t end = 0;
  bool is_cut_before = false;
  bool is_cut_after = false;
  bool operator==(const Window&) const = default;
};

Window window_around(const SourceFile& file, uint32_t offset) {
  const uint32_t line = file.line_of(offset);
  Window window{file.line_starts[line - 1], static_cast<uint32_t>(file.text.size())};
  if (line < file.line_starts.size()) window.end = file.line_starts[line] - 1;
  if (line == 1 && file.text.starts_with(kByteOrderMark)) window.begin = kByteOrderMark.size();
  if (window.end > window.begin && file.text[window.end - 1] == '\r') --window.end;
  if (window.end - window.begin <= 2 * kReach) return window;

  const auto at_character = [&](uint32_t at) {
    for (int i = 0; i < 3 && is_continuation_byte(file.text[at]); ++i) --at;
    return at;
  };
  window.is_cut_before = offset > window.begin + kReach;
  window.is_cut_after = offset + kReach < window.end;
  if (window.is_cut_before) window.begin = at_character(offset - kReach);
  if (window.is_cut_after) window.end = at_character(offset + kReach);
  return window;
}

class Renderer {
 public:
  Renderer(const SourceMap& sources, const Diagnostic& diagnostic, bool colour)
      : sources_(sources), diagnostic_(diagnostic), colour_(colour) {}

  std::string run() {
    const std::vector<Mark> marks = sorted_marks();
    for (const Mark& mark : marks) margin_ = std::max(margin_, std::to_string(mark.line).size());
    out_ = paint(kRed, fmt::format("error[{}]", code_number(diagnostic_.code))) +
           paint(kBold, ": " + Printable(diagnostic_.message).text) + "\n";
    for (size_t i = 0; i < marks.size(); ++i) show(marks[i], i > 0 ? &marks[i - 1] : nullptr);
    for (const Label& note : diagnostic_.notes) {
      if (!note.span.file) footnote("note", note.text);
    }
    if (!diagnostic_.advice.empty()) footnote("help", diagnostic_.advice);
    if (diagnostic_.fix) footnote("fix", describe(*diagnostic_.fix));
    return std::move(out_);
  }

 private:
  std::string paint(std::string_view style, std::string_view text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  }
  std::string gutter(std::string_view line, std::string_view rule) const {
    return paint(kBlue, fmt::format("{:>{}}{}", line, margin_, rule));
  }

  /// The error's own file first, and each file from top to bottom.
  std::vector<Mark> sorted_marks() const {
    std::vector<Mark> marks{{diagnostic_.span, diagnostic_.caption, true}};
    for (const Label& note : diagnostic_.notes) marks.push_back({note.span, note.text});
    std::erase_if(marks, [](const Mark& mark) { return !mark.span.file; });
    for (Mark& mark : marks) mark.line = sources_[mark.span.file].line_of(mark.span.begin);
    std::ranges::stable_sort(marks, {}, [&](const Mark& mark) {
      return std::tuple(mark.span.file != diagnostic_.span.file,
                        std::string_view(sources_[mark.span.file].path), mark.line);
    });
    return marks;
  }

  void heading(const Mark& mark) {
    const bool is_own_file = mark.span.file == diagnostic_.span.file;
    const uint32_t offset = is_own_file ? diagnostic_.span.begin : mark.span.begin;
    const SourceFile& file = sources_[mark.span.file];
    out_ += fmt::format("{} {}:{}:{}\n{}\n", gutter("", is_own_file ? "-->" : ":::"),
                        Printable(file.path).text, file.line_of(offset), file.column_of(offset),
                        gutter("", " |"));
  }

  void show(const Mark& mark, const Mark* previous) {
    const SourceFile& file = sources_[mark.span.file];
    const Window window = window_around(file, mark.span.begin);
    const auto slice = [&](uint32_t begin, uint32_t end) {
      begin = std::clamp(begin, window.begin, window.end);
      end = std::clamp(end, begin, window.end);
      return Printable(std::string_view(file.text).substr(begin, end - begin));
    };
    const bool same_file = previous != nullptr && previous->span.file == mark.span.file;
    if (!same_file) heading(mark);
    if (same_file && mark.line > previous->line + 1) out_ += paint(kBlue, "...") + "\n";

    const std::string_view lead = window.is_cut_before ? "..." : "";
    if (!same_file || window != window_around(file, previous->span.begin)) {
      out_ += fmt::format("{} {}{}{}\n", gutter(std::to_string(mark.line), " |"), lead,
                          slice(window.begin, window.end).text, window.is_cut_after ? "..." : "");
    }
    std::string underline(std::max<size_t>(slice(mark.span.begin, mark.span.end).columns, 1),
                          mark.is_primary ? '^' : '-');
    if (!mark.text.empty()) underline += " " + Printable(mark.text).text;
    out_ +=
        fmt::format("{} {}{}\n", gutter("", " |"),
                    std::string(lead.size() + slice(window.begin, mark.span.begin).columns, ' '),
                    paint(mark.is_primary ? kRed : kBlue, underline));
  }

  static std::string describe(const Fix& fix) {
    const bool is_blank = fix.replacement.find_first_not_of(' ') == std::string::npos;
    if (is_blank || fix.title.find('`') != std::string::npos) return fix.title;
    return fmt::format("{} `{}`", fix.title, fix.replacement);
  }

  void footnote(std::string_view kind, std::string_view text) {
    out_ += fmt::format("{} {}: {}\n", gutter("", " ="), paint(kBold, kind), Printable(text).text);
  }

  const SourceMap& sources_;
  const Diagnostic& diagnostic_;
  bool colour_;
  size_t margin_ = 1;
  std::string out_;
};

}  // namespace

std::string render(const SourceMap& sources, const Diagnostic& diagnostic, bool colour) {
  return Renderer(sources, diagnostic, colour).run();
}

}  // namespace kera
