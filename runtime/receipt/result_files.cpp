#include "runtime/receipt/result_files.h"

#include <map>

#include "runtime/data/digest.h"
#include "runtime/data/formats.h"
#include "runtime/data/input_error.h"
#include "runtime/data/type_text.h"
#include "runtime/receipt/findings.h"
#include "runtime/receipt/inputs.h"

namespace kera::receipt {
namespace {

/// Throws UserError (BadInput) unless the file holds a value of this type.
std::string digest_of_file(const std::string& path, const std::string& type_as_text) {
  if (!data::is_data_file(path)) data::bad_input("the name must end in {}", data::kDataExtensions);
  Module module;
  TypeTable& types = module.graph.types;
  const TypeId type = parse_shaped_type(types, type_as_text);
  // A result file is read just as the argument of a function that takes its type would be.
  const NodeId exit = module.graph.intern(Node{.op = Op::Order, .type = types.unit()});
  const Export reader{
      .function = module.graph.intern(Region{
          .exit = exit, .signature = Signature{.parameters = {{type}}, .result = types.unit()}}),
      .parameter_names = {"result"}};
  return value_digest(types, bind_arguments(module, reader, {.arguments = {path}}).arguments[0]);
}

/// Something that a run left behind.
struct Product {
  std::string name;
  ValueSummary value;
};

/// The results, or `only` one of them, and then what was last saved at each path.
std::vector<Product> products_of(const Receipt& receipt, std::optional<size_t> only) {
  std::vector<Product> products;
  for (size_t k = 0; k < receipt.results.size(); ++k) {
    if (only.value_or(k) != k) continue;
    products.push_back(
        {fmt::format("result {} of {}", k + 1, receipt.results.size()), receipt.results[k]});
  }
  std::map<std::string, ValueSummary> saved;
  for (const security::Observation& seen : receipt.observed) {
    if (seen.action == "save") saved[seen.subject] = {seen.type, seen.value};
  }
  for (const auto& [path, value] : saved)
    products.push_back({"what was saved as '" + path + "'", value});
  return products;
}

Finding identify(const std::string& path, const std::vector<Product>& products) {
  std::map<std::string, std::string> digests_by_type;
  std::optional<std::string> unreadable;
  for (const auto& [name, value] : products) {
    const std::string& type = value.type;
    if (!digests_by_type.contains(type)) {
      std::string& digest = digests_by_type[type];
      unreadable = refusal_of([&] { digest = digest_of_file(path, type); });
    }
    if (digests_by_type[type] == value.digest) return finding(State::Holds, "{} is {}", path, name);
  }
  if (products.size() != 1)
    return finding(State::Broken, "{} is nothing that the run returned or saved", path);
  const auto& [name, value] = products[0];
  return finding(State::Broken, "{} is not {}: it {}", path, name,
                 unreadable ? fmt::format("cannot be read as {}: {}", value.type, *unreadable)
                            : difference({value.type, digests_by_type[value.type]}, value).value());
}

}  // namespace

Finding check_result_files(const Receipt& receipt, std::span<const std::string> paths) {
  for (const std::string& path : paths) require_readable(path);
  std::string matches;
  for (size_t k = 0; k < paths.size(); ++k) {
    const bool is_in_order = paths.size() == receipt.results.size();
    const Finding found =
        identify(paths[k], products_of(receipt, is_in_order ? std::optional(k) : std::nullopt));
    if (found.state == State::Broken) return found;
    matches += found.detail + ", ";
  }
  return {State::Holds, matches + "by the receipt's word"};
}

}  // namespace kera::receipt
