// Explanations for people: as text, as a Graphviz graph and as a web page.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/explain/explanation.h"

namespace kera::explain {

struct Report {
  std::vector<Explanation> functions;
  /// Sentences about the file as a whole.
  std::vector<std::string> notes;
};

std::string as_text(const Program& program, const Report& report);
std::string as_dot(const Program& program, const Report& report);
/// One page that loads nothing and runs no script.
std::string as_html(const Program& program, const Report& report);

/// What the text and the page both say.
struct Section {
  struct Line {
    /// Either a label or a position comes first.
    std::string label;
    std::optional<Position> position;
    std::string text;
  };
  std::string title;
  std::vector<Line> lines;
};

std::string title_of(const Explanation& explanation);
std::string title_of(const Explanation& explanation, size_t kernel);
/// Begins with a section for each kernel.
std::vector<Section> sections_of(const Explanation& explanation);
/// The line and column, after the file if that is not the one which holds the function.
std::string place_text(const Program& program, const Explanation& explanation,
                       const Position& position);

}  // namespace kera::explain
