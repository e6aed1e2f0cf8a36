// The picture and the report on the left, the source on the right, joined by plain links.
#include <fmt/core.h>

#include <algorithm>

#include "runtime/explain/layout.h"
#include "runtime/explain/report.h"

namespace kera::explain {
namespace {

constexpr int kLetterWidth = 8;
constexpr int kLabelHeight = 22;
constexpr int kPadding = 10;
constexpr int kOperationGap = 18;
constexpr int kKernelGap = 34;

constexpr std::string_view kStyle = R"(
body { margin: 0; display: flex; height: 100vh; color: #1c2330; background: #fff;
       font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace }
main, aside { overflow: auto; padding: 0 20px 20px }
main { flex: 3 } aside { flex: 2; background: #f6f7f9; border-left: 1px solid #d5d9e0 }
h1 { font-size: 17px } h2 { font-size: 13px; margin: 16px 0 4px }
td { padding: 0 0 0 16px; vertical-align: top } a { color: #1a56c4 }
aside div { white-space: pre; scroll-margin: 30vh }
aside span { display: inline-block; width: 5ch; margin-right: 2ch; text-align: right; color: #78818f }
:target { background: #ffe9a0 }
text { text-anchor: middle; font: 13px monospace; fill: #1c2330 }
rect { stroke: #78818f; fill: #fff } a:hover > rect { stroke: #1a56c4; stroke-width: 2 }
.kernel { fill: #e8effc } .argument, .constant { fill: #e2f4e5 } .result { fill: #fde8d4 }
.temporary, .internal { fill: #f0f0f0 }
.edge { fill: none; stroke: #566070; marker-end: url(#arrow) } .link { stroke-dasharray: 4 3 }
)";

constexpr std::string_view kArrow =
    R"(<svg width="0" height="0" style="position: absolute"><marker id="arrow" refX="7" refY="3" )"
    R"(markerWidth="7" markerHeight="6" orient="auto"><path d="M0 0L7 3L0 6z" fill="#566070"/>)"
    "</marker></svg>\n";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    result += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

Box box_for(std::string_view label) {
  const auto letters = std::ssize(label) - std::ranges::count_if(label, is_continuation_byte);
  return {static_cast<int>(letters) * kLetterWidth + 2 * kPadding, kLabelHeight};
}

std::string draw_box(const Box& box, std::string_view label, std::string_view style,
                     std::string_view tip) {
  constexpr int kBaseline = 15;
  return fmt::format(
      R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}" rx="{}"><title>{}</title></rect>)"
      R"(<text x="{}" y="{}" pointer-events="none">{}</text>)",
      style, box.corner.x, box.corner.y, box.width, box.height, style == "operation" ? 2 : kPadding,
      escaped(tip), box.corner.x + box.width / 2, box.corner.y + kBaseline, escaped(label));
}

std::string draw_edge(const std::vector<Point>& route, std::string_view link = {}) {
  std::string path = fmt::format("M{} {}", route[0].x, route[0].y);
  for (size_t k = 1; k < route.size(); ++k) {
    path += fmt::format("C{0} {1} {2} {1} {2} {3}", route[k - 1].x,
                        (route[k - 1].y + route[k].y) / 2, route[k].x, route[k].y);
  }
  return fmt::format("<path class=\"edge{}\" d=\"{}\"><title>{}</title></path>\n",
                     link.empty() ? "" : " link", path, link);
}

std::string label_of(const Datum& datum) { return datum.name + ": " + datum.type; }

class Page {
 public:
  explicit Page(const Program& program) : program_(program) {}

  std::string run(const Report& report) {
    std::string body;
    for (const Explanation& explanation : report.functions) {
      explanation_ = &explanation;
      ++function_number_;
      body += fmt::format("<h1>{}</h1>\n",
                          linked(explanation.position, escaped(title_of(explanation))));
      body += picture();
      body += sections();
    }
    for (const std::string& note : report.notes)
      body += fmt::format("<p>note: {}</p>\n", escaped(note));
    return fmt::format(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
        "<title>kera explain {}</title>\n<style>{}</style></head>\n"
        "<body>{}<main>\n{}</main>\n<aside>\n{}</aside></body></html>\n",
        escaped(program_.path()), kStyle, kArrow, body, listings());
  }

 private:
  /// A file is listed once something links to it. A .keg has no source to link to.
  std::string linked(const Position& position, const std::string& markup) {
    const SourceFile* file = program_.sources().find(position.file);
    if (file == nullptr) return markup;
    const auto number = std::ranges::find(files_, file) - files_.begin();
    if (number == std::ssize(files_)) files_.push_back(file);
    return fmt::format("<a href=\"#s{}-{}\">{}</a>", number, position.line, markup);
  }

  std::string listings() const {
    if (files_.empty()) return "<p>This file holds no source.</p>\n";
    std::string markup;
    for (size_t number = 0; number < files_.size(); ++number) {
      const SourceFile& file = *files_[number];
      markup += fmt::format("<h2>{}</h2>\n", escaped(file.path));
      for (size_t line = 1; line <= file.line_starts.size(); ++line) {
        const std::string_view rest =
            std::string_view(file.text).substr(file.line_starts[line - 1]);
        markup += fmt::format("<div id=\"s{0}-{1}\"><span>{1}</span>{2}</div>\n", number, line,
                              escaped(rest.substr(0, rest.find_first_of("\r\n"))));
      }
    }
    return markup;
  }

  std::string sections() {
    std::string markup;
    size_t number = 0;
    for (const Section& section : sections_of(*explanation_)) {
      markup += fmt::format("<h2 id=\"f{}-{}\">{}</h2>\n<table>", function_number_, number++,
                            escaped(section.title));
      for (const Section::Line& line : section.lines) {
        const std::string lead =
            line.position ? linked(*line.position, escaped(place(*line.position))) : line.label;
        markup += fmt::format("<tr><td>{}</td><td>{}</td></tr>\n", lead, escaped(line.text));
      }
      markup += "</table>\n";
    }
    return markup;
  }

  std::string place(const Position& position) const {
    return place_text(program_, *explanation_, position);
  }

  std::string draw_datum(const Box& box, size_t index) const {
    const Datum& datum = explanation_->data[index];
    const std::string_view role = name_of(datum.role);
    return draw_box(box, label_of(datum), role, datum.why_stored.empty() ? role : datum.why_stored);
  }

  /// The operations, then the internal values.
  Layout lay_out_inside(const Kernel& kernel) const {
    std::vector<Box> boxes;
    for (const Operation& operation : kernel.operations) boxes.push_back(box_for(operation.name));
    for (const size_t k : kernel.internals)
      boxes.push_back(box_for(label_of(explanation_->data[k])));
    return lay_out(boxes, kernel.flows, kOperationGap);
  }

  std::string draw_kernel(size_t index, const Box& box, const Layout& inside) {
    const Kernel& kernel = explanation_->kernels[index];
    std::string markup = fmt::format(
        "<a href=\"#f{}-{}\">{}</a><g transform=\"translate({} {})\">\n", function_number_, index,
        draw_box(box, title_of(*explanation_, index), "kernel", "kernel"),
        box.corner.x + (box.width - inside.width) / 2, box.corner.y + kLabelHeight + kPadding / 2);
    for (const std::vector<Point>& route : inside.routes) markup += draw_edge(route);
    auto next = inside.boxes.begin();
    for (const auto& [name, position] : kernel.operations) {
      markup += linked(position, draw_box(*next++, name, "operation", place(position)));
    }
    for (const size_t internal : kernel.internals) markup += draw_datum(*next++, internal);
    return markup + "</g>\n";
  }

  std::string picture() {
    const Explanation& all = *explanation_;
    std::vector<Box> boxes;
    std::vector<size_t> box_of(all.data.size());
    for (size_t k = 0; k < all.data.size(); ++k) {
      box_of[k] = boxes.size();
      if (all.data[k].role != Datum::Role::Internal)
        boxes.push_back(box_for(label_of(all.data[k])));
    }
    const size_t first_kernel = boxes.size();
    std::vector<Edge> edges;
    for (const Link& link : all.links) edges.emplace_back(box_of[link.from], box_of[link.to]);
    std::vector<Layout> insides;
    for (size_t k = 0; k < all.kernels.size(); ++k) {
      for (const size_t input : all.kernels[k].inputs)
        edges.emplace_back(box_of[input], boxes.size());
      for (const size_t made : all.kernels[k].outputs)
        edges.emplace_back(boxes.size(), box_of[made]);
      const Layout& inside = insides.emplace_back(lay_out_inside(all.kernels[k]));
      boxes.push_back({std::max(inside.width + 2 * kPadding, box_for(title_of(all, k)).width),
                       inside.height + kLabelHeight + 2 * kPadding});
    }

    const Layout layout = lay_out(boxes, edges, kKernelGap);
    std::string markup =
        fmt::format("<svg width=\"{0}\" height=\"{1}\" viewBox=\"-{2} -{2} {0} {1}\">\n",
                    layout.width + 2 * kPadding, layout.height + 2 * kPadding, kPadding);
    for (size_t k = 0; k < edges.size(); ++k) {
      markup += draw_edge(layout.routes[k], k < all.links.size() ? all.links[k].how : "");
    }
    for (size_t k = 0; k < all.data.size(); ++k) {
      if (all.data[k].role != Datum::Role::Internal)
        markup += draw_datum(layout.boxes[box_of[k]], k);
    }
    for (size_t k = 0; k < insides.size(); ++k) {
      markup += draw_kernel(k, layout.boxes[first_kernel + k], insides[k]);
    }
    return markup + "</svg>\n";
  }

  const Program& program_;
  std::vector<const SourceFile*> files_;
  // Of the function being written.
  const Explanation* explanation_ = nullptr;
  size_t function_number_ = 0;
};

}  // namespace

std::string as_html(const Program& program, const Report& report) {
  return Page(program).run(report);
}

}  // namespace kera::explain
