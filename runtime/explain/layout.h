// Places the boxes of a directed graph in rows, so that arrows point down and seldom cross.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace kera::explain {

struct Point {
  int x = 0;
  int y = 0;
};

struct Box {
  int width = 0;
  int height = 0;
  /// The top left.
  Point corner;
};

using Edge = std::pair<size_t, size_t>;

struct Layout {
  std::vector<Box> boxes;
  /// For each edge, points from the rim of its first box to that of its second, through lanes kept
  /// free between the boxes of other rows. One that closes a cycle goes up.
  std::vector<std::vector<Point>> routes;
  int width = 0;
  int height = 0;
};

/// Only the boxes' sizes are read. No edge joins a box to itself.
Layout lay_out(const std::vector<Box>& boxes, const std::vector<Edge>& edges, int row_gap);

}  // namespace kera::explain
