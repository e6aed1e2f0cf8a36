// The usual layered method: turn the edges that close cycles, give each box a row, add a waypoint
// where an edge passes a row, and order each row by the mean place of its neighbours.
#include "runtime/explain/layout.h"

#include <algorithm>
#include <ranges>

namespace kera::explain {
namespace {

constexpr int kColumnGap = 14;
constexpr int kSweeps = 5;
/// A longer edge gets no waypoints, which keeps their number linear.
constexpr size_t kLongestRouted = 16;

/// Each node before those it leads to, as far as cycles allow.
std::vector<size_t> reverse_post_order(size_t count, const std::vector<Edge>& edges) {
  std::vector<std::vector<size_t>> unvisited(count);
  for (const auto& [from, to] : edges) unvisited[from].push_back(to);
  std::vector<bool> is_seen(count);
  std::vector<size_t> order;
  for (size_t root = 0; root < count; ++root) {
    if (is_seen[root]) continue;
    is_seen[root] = true;
    for (std::vector<size_t> path{root}; !path.empty();) {
      std::vector<size_t>& rest = unvisited[path.back()];
      if (rest.empty()) {
        order.push_back(path.back());
        path.pop_back();
        continue;
      }
      const size_t next = rest.back();
      rest.pop_back();
      if (!is_seen[next]) path.push_back(next);
      is_seen[next] = true;
    }
  }
  std::ranges::reverse(order);
  return order;
}

class Layering {
 public:
  Layering(const std::vector<Box>& boxes, const std::vector<Edge>& edges)
      : edges_(edges), box_count_(boxes.size()) {
    for (const Box& box : boxes) nodes_.push_back({box});
  }

  Layout run(int row_gap) {
    assign_rows();
    for (const Edge& edge : edges_) chains_.push_back(thread(edge));
    for (size_t k = 0; k < nodes_.size(); ++k) {
      rows_.resize(std::max(rows_.size(), nodes_[k].row + 1));
      rows_[nodes_[k].row].members.push_back(k);
    }
    Layout layout;
    for (Row& row : rows_) measure(row, row_gap, layout);
    for (Row& row : rows_) place(row, layout.width);
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      const bool goes_down = sweep % 2 == 0;
      for (size_t k = 0; k < rows_.size(); ++k) {
        Row& row = rows_[goes_down ? k : rows_.size() - 1 - k];
        sort(row, goes_down ? &Node::above : &Node::below);
        place(row, layout.width);
      }
    }
    for (size_t k = 0; k < box_count_; ++k) layout.boxes.push_back(nodes_[k].box);
    for (size_t k = 0; k < edges_.size(); ++k) layout.routes.push_back(route(k));
    return layout;
  }

 private:
  struct Node {
    Box box;
    size_t row = 0;
    std::vector<size_t> above;
    std::vector<size_t> below;
    int wanted_x = 0;

    int centre() const { return box.corner.x + box.width / 2; }
  };
  struct Row {
    std::vector<size_t> members;
    int top = 0;
    int width = -kColumnGap;
    int height = 0;
  };

  void assign_rows() {
    const std::vector<size_t> order = reverse_post_order(box_count_, edges_);
    std::vector<size_t> rank(box_count_);
    for (size_t k = 0; k < order.size(); ++k) rank[order[k]] = k;
    std::vector<std::vector<size_t>> later(box_count_);
    for (auto [from, to] : edges_) {
      if (rank[from] > rank[to]) std::swap(from, to);
      later[from].push_back(to);
    }
    for (const size_t from : order) {
      for (const size_t to : later[from]) {
        nodes_[to].row = std::max(nodes_[to].row, nodes_[from].row + 1);
      }
    }
    // A box sinks to just above its first user.
    for (const size_t from : std::views::reverse(order)) {
      size_t first = SIZE_MAX;
      for (const size_t to : later[from]) first = std::min(first, nodes_[to].row);
      if (!later[from].empty()) nodes_[from].row = first - 1;
    }
  }

  /// The nodes that the edge passes, from the top.
  std::vector<size_t> thread(Edge edge) {
    auto [upper, lower] = edge;
    if (nodes_[upper].row > nodes_[lower].row) std::swap(upper, lower);
    std::vector<size_t> chain{upper};
    const size_t end = nodes_[lower].row;
    const bool is_routed = end - nodes_[upper].row <= kLongestRouted;
    for (size_t row = nodes_[upper].row + 1; is_routed && row < end; ++row) {
      chain.push_back(nodes_.size());
      nodes_.push_back({.row = row});
    }
    chain.push_back(lower);
    for (size_t k = 1; k < chain.size(); ++k) {
      nodes_[chain[k - 1]].below.push_back(chain[k]);
      nodes_[chain[k]].above.push_back(chain[k - 1]);
    }
    return chain;
  }

  void measure(Row& row, int gap, Layout& layout) const {
    for (const size_t k : row.members) {
      row.width += nodes_[k].box.width + kColumnGap;
      row.height = std::max(row.height, nodes_[k].box.height);
    }
    row.top = layout.height == 0 ? 0 : layout.height + gap;
    layout.height = row.top + row.height;
    layout.width = std::max(layout.width, row.width);
  }

  void sort(Row& row, std::vector<size_t> Node::* neighbours) {
    for (const size_t k : row.members) {
      Node& node = nodes_[k];
      int64_t sum = 0;
      for (const size_t other : node.*neighbours) sum += nodes_[other].centre();
      const auto count = std::ssize(node.*neighbours);
      node.wanted_x = count == 0 ? node.centre() : static_cast<int>(sum / count);
    }
    std::ranges::stable_sort(row.members, {}, [&](size_t k) { return nodes_[k].wanted_x; });
  }

  /// Each as near to where it is wanted as leaves room for the rest.
  void place(const Row& row, int width) {
    int left = 0;
    int needed = row.width;
    for (const size_t k : row.members) {
      Box& box = nodes_[k].box;
      const int wanted = nodes_[k].wanted_x == 0 ? (width - row.width) / 2 + row.width - needed
                                                 : nodes_[k].wanted_x - box.width / 2;
      box.corner = {std::clamp(wanted, left, width - needed),
                    row.top + (row.height - box.height) / 2};
      left = box.corner.x + box.width + kColumnGap;
      needed -= box.width + kColumnGap;
    }
  }

  std::vector<Point> route(size_t edge) const {
    const std::vector<size_t>& chain = chains_[edge];
    const bool goes_up = chain.front() != edges_[edge].first;
    std::vector<Point> points;
    for (size_t k = 0; k < chain.size(); ++k) {
      const Node& node = nodes_[chain[k]];
      const Row& row = rows_[node.row];
      const bool is_first = k == 0;
      const bool is_last = k + 1 == chain.size();
      // Towards the other end, and aside if it goes up, so that edges of one box stay apart.
      const int reach = std::max(node.box.width / 2 - kColumnGap, 0);
      const int pull = (nodes_[chain[is_first ? 1 : k - 1]].centre() - node.centre()) / 2;
      const int x = node.centre() + std::clamp(pull + (goes_up ? kColumnGap : 0), -reach, reach);
      points.push_back({x, is_first ? node.box.corner.y + node.box.height : row.top});
      points.push_back({x, is_last ? node.box.corner.y : row.top + row.height});
    }
    const auto same = [](Point a, Point b) { return a.x == b.x && a.y == b.y; };
    points.erase(std::ranges::unique(points, same).begin(), points.end());
    if (goes_up) std::ranges::reverse(points);
    return points;
  }

  const std::vector<Edge>& edges_;
  size_t box_count_;
  /// The boxes, then the waypoints.
  std::vector<Node> nodes_;
  std::vector<std::vector<size_t>> chains_;
  std::vector<Row> rows_;
};

}  // namespace

Layout lay_out(const std::vector<Box>& boxes, const std::vector<Edge>& edges, int row_gap) {
  return Layering(boxes, edges).run(row_gap);
}

}  // namespace kera::explain
