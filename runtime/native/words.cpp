#include "runtime/native/words.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "graph/format.h"

namespace kera {
namespace {

std::vector<TypeId> operand_types(const Callout& effect) {
  return {effect.printed.begin(), effect.printed.end() - (effect.op == Op::Print ? 0 : 1)};
}

/// An address and extents. A scalar is answered as a tensor of one element.
size_t words_of_answer(const Leaf& leaf) { return leaf.is_text ? 0 : 1 + std::max(leaf.rank, 1U); }

std::vector<CallWords::Word> read_words(RemoteMemory& memory, CallWords::Word address,
                                        size_t count) {
  std::vector<CallWords::Word> words(count);
  memory.read(address, words.data(), count * sizeof(CallWords::Word));
  return words;
}

CallWords::Fetch fetch_from(RemoteMemory& memory) {
  return [&memory](ScalarKind kind, Shape shape, CallWords::Word address) {
    Array tensor(kind, std::move(shape));
    memory.read(address, tensor.data(), tensor.size_in_bytes());
    return tensor;
  };
}

void ask(Host& host, const TypeTable& types, const Callout& effect, std::span<const Value> operands,
         Value& answer) {
  const auto path = [&] { return operands[0].leaves[0].text(); };
  switch (effect.op) {
    case Op::Load: return host.load(path(), types, answer);
    case Op::Save: return host.save(path(), types, operands[1]);
    case Op::Exists: return answer.leaves[0].set(0, host.exists(path()) ? 1 : 0);
    case Op::Now: return answer.leaves[0].set(0, static_cast<Bits>(host.now()));
    case Op::Entropy: return answer.leaves[0].set(0, host.entropy());
    case Op::Extern: return host.call_foreign(effect.format, operands, answer);
    default: internal_error("code asked for an unknown effect");
  }
}

}  // namespace

std::string entry_name(const Module& module, RegionId function) {
  const auto found = std::ranges::find(module.exports, function, &Export::function);
  return found == module.exports.end() ? "test" : found->name;
}

CallWords::CallWords(const NativeCode& code, std::vector<TypeId> result_types, Tracer tracer,
                     std::string name)
    : code_(code),
      result_types_(std::move(result_types)),
      tracer_(std::move(tracer)),
      name_(std::move(name)),
      output_count_(count_words(code.result_types)) {}

CallWords::CallWords(const GeneratedCode& generated, Module& module, RegionId function)
    : CallWords(
          generated.code, generated.code.result_types_in(module.graph.types),
          [&generated, &module](int64_t site) { return generated.trace(module.positions, site); },
          entry_name(module, function)) {}

std::vector<CallWords::Word> CallWords::inputs(const Invocation& invocation, const Lend& lend) {
  std::vector<Word> words;
  words.reserve(code_.inputs.size());
  text_arguments_.clear();
  for (const EntryInput& input : code_.inputs) {
    if (input.kind == EntryInput::Kind::Size) {
      words.push_back(invocation.sizes[input.index]);
      continue;
    }
    const Array& leaf = invocation.arguments[input.index].leaves[input.leaf];
    if (input.kind == EntryInput::Kind::Text) {
      words.push_back(code_.strings.size() + text_arguments_.size());
      text_arguments_.push_back(leaf.text());
    } else {
      words.push_back(leaf.shape().empty() ? leaf.get(0) : lend(leaf));
    }
  }
  return words;
}

std::vector<Value> CallWords::results(const Word* outputs, const Fetch& fetch) const {
  std::vector<Value> values = read(code_.result_types, outputs, fetch);
  for (size_t k = 0; k < values.size(); ++k) values[k].type = result_types_[k];
  return values;
}

std::vector<Value> CallWords::results(Word outputs, RemoteMemory& memory) const {
  return results(read_words(memory, outputs, output_count_).data(), fetch_from(memory));
}

void CallWords::perform(int64_t site, const Word* words, Host& host) const {
  serve(code_.callout(site), words, host, nullptr);
}

void CallWords::perform(int64_t site, Word words, Host& host, RemoteMemory& memory) const {
  const Callout& effect = code_.callout(site);
  size_t count = count_words(operand_types(effect));
  if (effect.op != Op::Print) {
    for (const Leaf& leaf : code_.types.leaves(effect.printed.back()))
      count += words_of_answer(leaf);
  }
  serve(effect, read_words(memory, words, count).data(), host, &memory);
}

void CallWords::serve(const Callout& effect, const Word* words, Host& host,
                      RemoteMemory* remote) const {
  const std::vector<TypeId> types = operand_types(effect);
  const std::vector<Value> operands =
      read(types, words, remote != nullptr ? fetch_from(*remote) : borrowed_array);
  if (effect.op == Op::Print) return host.print(format_line(code_.types, effect.format, operands));

  words += count_words(types);
  Value answer{effect.printed.back()};
  // An exchange among ranks writes every element, and can do so where this process has them.
  const bool is_exchange = effect.op == Op::Extern && effect.format.empty();
  std::vector<std::pair<size_t, Word>> destinations;
  for (const Leaf& leaf : code_.types.leaves(answer.type)) {
    if (leaf.is_text) {
      answer.leaves.push_back(Array::of_text({}));
    } else if (is_exchange && remote == nullptr) {
      answer.leaves.push_back(
          borrowed_array(leaf.kind, Shape(words + 1, words + 1 + leaf.rank), words[0]));
    } else {
      destinations.emplace_back(answer.leaves.size(), words[0]);
      answer.leaves.emplace_back(leaf.kind, Shape(words + 1, words + 1 + leaf.rank));
    }
    words += words_of_answer(leaf);
  }
  ask(host, code_.types, effect, operands, answer);
  for (const auto& [leaf, address] : destinations) {
    const Array& tensor = answer.leaves[leaf];
    if (remote != nullptr) {
      remote->write(address, tensor.data(), tensor.size_in_bytes());
    } else {
      std::copy_n(tensor.data(), tensor.size_in_bytes(), std::bit_cast<std::byte*>(address));
    }
  }
}

Trap CallWords::trap(int64_t site, const std::array<int64_t, 3>& details) const {
  const TrapKind kind = code_.callout(site).trap;
  return {kind, trap_message(kind, details, kind == TrapKind::Assert ? text(details[0]) : ""),
          tracer_(site)};
}

size_t CallWords::count_words(const std::vector<TypeId>& types) const {
  size_t count = 0;
  for (const TypeId type : types) {
    for (const Leaf& leaf : code_.types.leaves(type)) count += 1 + (leaf.is_text ? 0 : leaf.rank);
  }
  return count;
}

std::vector<Value> CallWords::read(const std::vector<TypeId>& types, const Word* words,
                                   const Fetch& fetch) const {
  std::vector<Value> values;
  values.reserve(types.size());
  for (const TypeId type : types) {
    std::vector<Array>& leaves = values.emplace_back(Value{type}).leaves;
    for (const Leaf& leaf : code_.types.leaves(type)) {
      const Word word = *words++;
      if (leaf.is_text) {
        leaves.push_back(Array::of_text(text(static_cast<int64_t>(word))));
      } else if (leaf.rank == 0) {
        leaves.push_back(Array::of_scalar(leaf.kind, truncate_bits(leaf.kind, word)));
      } else {
        leaves.push_back(fetch(leaf.kind, Shape(words, words + leaf.rank), word));
        words += leaf.rank;
      }
    }
  }
  return values;
}

std::string_view CallWords::text(int64_t handle) const {
  if (handle < 0) return {};
  const auto constants = std::ssize(code_.strings);
  if (handle < constants) return code_.strings[handle];
  KERA_CHECK(handle - constants < std::ssize(text_arguments_), "code gave an unknown str");
  return text_arguments_[handle - constants];
}

Array borrowed_array(ScalarKind kind, Shape shape, CallWords::Word address) {
  return {kind, std::move(shape), {std::bit_cast<std::byte*>(address), [](std::byte*) {}}};
}

int64_t requested_bytes(int64_t count, int64_t size) {
  return count > INT64_MAX / size ? INT64_MAX : std::max<int64_t>(count, 0) * size;
}

}  // namespace kera
