#include "runtime/cache/entry.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace kera::cache {
namespace {

class RecordingLibrary final : public BuiltinLibrary {
 public:
  explicit RecordingLibrary(BuiltinLibrary& library) : library_(library) {}

  RegionId find(std::string_view file, std::string_view function) override {
    BuiltinName name{std::string(file), std::string(function)};
    if (std::ranges::count(found_, name) == 0) found_.push_back(std::move(name));
    return library_.find(file, function);
  }
  const std::vector<BuiltinName>& found() const { return found_; }

 private:
  BuiltinLibrary& library_;
  std::vector<BuiltinName> found_;
};

std::vector<HashedSite> hashed_sites(const Graph& graph, const GeneratedCode& generated) {
  std::set<int64_t> numbers;
  for (const Callout& callout : generated.code.callouts) {
    int64_t at = callout.site;
    while (at != Site::kNone && numbers.insert(at).second) at = generated.sites[at].caller;
  }
  std::vector<HashedSite> hashed;
  for (const int64_t number : numbers) {
    const Site& site = generated.sites[number];
    hashed.push_back({number, graph.hash(site.function), graph.hash(site.region),
                      graph.hash(site.node), site.caller});
  }
  return hashed;
}

}  // namespace

Entry compile_entry(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                    const NativeSettings& settings, const std::vector<std::string>& print_after) {
  RecordingLibrary library(builtins);
  GeneratedCode generated = generate_code(module, library, invocation, settings, print_after);
  std::vector<HashedSite> sites = hashed_sites(module.graph, generated);
  return {std::move(generated.code), std::move(sites), library.found()};
}

std::vector<Position> trace_of(const Entry& entry, int64_t site, const Module& module,
                               BuiltinLibrary& builtins, NodeIndex& index) {
  std::vector<Position> trace;
  auto unread = entry.builtins.begin();
  while (site != Site::kNone) {
    const auto at = std::ranges::lower_bound(entry.sites, site, {}, &HashedSite::number);
    KERA_CHECK(at != entry.sites.end() && at->number == site, "cached code lacks a site");
    for (; !index.region(at->function); ++unread) {
      KERA_CHECK(unread != entry.builtins.end(), "cached code names an unknown function");
      index.add(builtins.find(unread->file, unread->function));
    }
    auto position = module.positions.find(index.region(at->function), index.region(at->region),
                                          index.node(at->node));
    if (position) trace.push_back(std::move(*position));
    site = at->caller;
  }
  return trace;
}

}  // namespace kera::cache
