// The SHA3-256 hashes of types, nodes, regions and modules, each under the prefix of its domain.
#include "graph/fingerprint.h"

#include <algorithm>
#include <type_traits>

#include "base/error.h"
#include "graph/encoding.h"
#include "graph/walk.h"

namespace kera {
namespace {

class CanonicalBytes {
 public:
  CanonicalBytes(const Graph& graph, std::string_view domain) : graph_(graph) {
    bytes_.reserve(256);
    bytes_ += domain;
    bytes_ += '\0';
  }

  void number(uint64_t value) { append_number(bytes_, value); }
  void text(std::string_view value) { append_text(bytes_, value); }
  template <typename Tag>
  void reference(Id<Tag> id) {
    bytes_ += graph_.hash(id).bytes();
  }
  Digest digest() const { return sha3(bytes_); }

 private:
  const Graph& graph_;
  std::string bytes_;
};

template <typename Item>
Digest hash_of(const Graph& graph, std::string_view domain, const Item& item) {
  CanonicalBytes bytes(graph, domain);
  encode(bytes, item);
  return bytes.digest();
}

template <typename Tag>
bool is_cached(const std::vector<std::optional<Digest>>& cache, Id<Tag> id) {
  return id.index < cache.size() && cache[id.index];
}

}  // namespace

template <typename Root>
void Graph::compute_hashes(Root root) const {
  node_hashes_.resize(nodes_.size());
  region_hashes_.resize(regions_.size());
  const auto slot = [&]<typename Tag>(Id<Tag> id) -> std::optional<Digest>& {
    return (std::is_same_v<Id<Tag>, NodeId> ? node_hashes_ : region_hashes_)[id.index];
  };
  walk_post_order(
      *this, root, [&](auto id) { return slot(id).has_value(); },
      [&]<typename Tag>(Id<Tag> id) {
        const char* domain = std::is_same_v<Id<Tag>, NodeId> ? "kera.node" : "kera.region";
        slot(id) = hash_of(*this, domain, (*this)[id]);
      });
}

Digest Graph::hash(TypeId id) const {
  if (!is_cached(type_hashes_, id)) {
    type_hashes_.resize(types.size());
    type_hashes_[id.index] = hash_of(*this, "kera.type", types[id]);
  }
  return *type_hashes_[id.index];
}

Digest Graph::hash(NodeId id) const {
  if (!is_cached(node_hashes_, id)) compute_hashes(id);
  return *node_hashes_[id.index];
}

Digest Graph::hash(RegionId id) const {
  if (!is_cached(region_hashes_, id)) compute_hashes(id);
  return *region_hashes_[id.index];
}

Digest fingerprint(const Graph& graph, RegionId function) { return graph.hash(function); }

Digest fingerprint(const Module& module) {
  KERA_CHECK(std::ranges::is_sorted(module.exports, {}, &Export::name), "unsorted exports");
  CanonicalBytes bytes(module.graph, "kera.graph");
  bytes.number(module.exports.size());
  for (const Export& item : module.exports) {
    bytes.text(item.name);
    bytes.reference(item.function);
  }
  return bytes.digest();
}

}  // namespace kera
