// Lays out memory, and joins functions, services and data into a module.
//
// Memory holds nothing at address 0, then the context, the constant data, the frames and the heap.
#include "wasm/wasm.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/error.h"
#include "kernel/abi.h"
#include "wasm/selector.h"

namespace kera::wasm {
namespace {

enum class Section : uint8_t {
  Custom,
  Type,
  Import,
  Function,
  Table,
  Memory,
  Global,
  Export,
  Element = 9,
  Code,
  Data,
};
enum class External : uint8_t { Function, Table, Memory, Global };

constexpr uint64_t kAlignment = 64;
constexpr uint64_t kContextAddress = kAlignment;
constexpr uint64_t kPageBytes = 1 << 16;
/// The JavaScript API's limit, which engines enforce.
constexpr size_t kMostBodyBytes = 7'654'321;
constexpr uint64_t kMostStaticBytes = uint64_t{1} << 31;

/// JavaScript receives an f64 as a number, but must allocate a BigInt for an i64.
struct Import {
  ir::Service service;
  std::string_view name;
  size_t numbers;
  size_t exact_integers = 0;
};

constexpr auto kImports = std::to_array<Import>({{ir::Service::Allocate, "allocate", 3},
                                                 {ir::Service::Release, "release", 1},
                                                 {ir::Service::Trap, "trap", 1, 3},
                                                 {ir::Service::Print, "print", 2}});

template <typename Code>
std::string byte_of(Code code) {
  return {static_cast<char>(code)};
}

std::string section(Section id, std::string_view contents) { return byte_of(id) + sized(contents); }
uint64_t aligned(uint64_t address) { return machine::round_up(address, kAlignment); }

std::string constant_expression(uint64_t value) {
  return opcode("i32.const") + signed_leb(static_cast<int32_t>(value)) + opcode("end");
}

/// Limits with no maximum.
std::string at_least(uint64_t minimum) { return byte_of(0) + unsigned_leb(minimum); }

template <typename Item>
uint32_t index_in(std::vector<Item>& items, const Item& item) {
  const auto index = std::ranges::find(items, item) - items.begin();
  if (index == std::ssize(items)) items.push_back(item);
  return index;
}

class ModuleBuilder {
 public:
  ModuleBuilder(std::span<const ir::Program> programs, Variant variant)
      : data_(ir::kServiceCount * ir::kWordBytes, '\0') {
    for (const Import& import : kImports) add_service(import);
    std::vector<std::vector<uint32_t>> addresses;
    for (const ir::Program& program : programs) addresses.push_back(add_data(program.data));
    for (size_t i = 0; i < programs.size(); ++i) {
      add_export("entry" + std::to_string(i), External::Function, next_function());
      add_program(programs[i], variant, std::move(addresses[i]));
    }
  }

  std::string finish() && {
    add_export("memory", External::Memory, 0);
    add_address("context", kContextAddress);
    add_address("heap", heap_address_);
    std::vector<std::string> slots;
    for (const uint32_t function : table_) slots.push_back(unsigned_leb(function));
    const std::string function_reference = byte_of(0x70);
    const std::string active = byte_of(0);
    return std::string("\0asm\1\0\0\0", 8) + section(Section::Type, counted(types_)) +
           section(Section::Import, counted(imports_)) +
           section(Section::Function, counted(function_types_)) +
           section(Section::Table, counted({function_reference + at_least(1 + table_.size())})) +
           section(Section::Memory, counted({at_least(heap_address_ / kPageBytes + 1)})) +
           section(Section::Global, counted(globals_)) +
           section(Section::Export, counted(exports_)) +
           section(Section::Element, counted({active + constant_expression(1) + counted(slots)})) +
           section(Section::Code, counted(bodies_)) +
           section(Section::Data,
                   counted({active + constant_expression(kContextAddress) + sized(data_)}));
  }

 private:
  uint32_t next_function() const { return kImports.size() + bodies_.size(); }

  uint32_t function_type(const std::string& parameters, const std::string& results) {
    return index_in(types_, byte_of(0x60) + sized(parameters) + sized(results));
  }

  static std::string repeated(size_t count, ValueType type) {
    std::string types(count, static_cast<char>(type));
    return types;
  }

  uint32_t kernel_type(size_t parameters) {
    return function_type(repeated(parameters, ValueType::I64), encode(ValueType::I64));
  }

  /// Slot 0 stays empty, so that no function's address is null.
  uint32_t table_slot(uint32_t function) { return 1 + index_in(table_, function); }

  void add_function(size_t parameters, const std::string& body) {
    if (body.size() > kMostBodyBytes) {
      throw UserError(
          ExitStatus::TargetUnavailable,
          "with its calls inlined, a function is longer than WebAssembly engines allow");
    }
    function_types_.push_back(unsigned_leb(kernel_type(parameters)));
    bodies_.push_back(sized(body));
  }

  void add_export(const std::string& name, External kind, uint32_t index) {
    exports_.push_back(sized(name) + byte_of(kind) + unsigned_leb(index));
  }

  void add_address(const std::string& name, uint64_t address) {
    const std::string immutable = byte_of(0);
    add_export(name, External::Global, globals_.size());
    globals_.push_back(encode(ValueType::I32) + immutable + constant_expression(address));
  }

  /// The import, and a function that gives it the signature that kernels call.
  void add_service(const Import& import) {
    const size_t parameters = 1 + import.numbers + import.exact_integers;
    std::string body = counted({});
    for (size_t i = 1; i < parameters; ++i) {
      body += opcode("local.get") + unsigned_leb(i);
      if (i <= import.numbers) body += opcode("f64.convert_i64_s");
    }
    body += opcode("call") + unsigned_leb(imports_.size());
    body += opcode("i64.const") + signed_leb(0) + opcode("end");
    const uint32_t type = function_type(
        repeated(import.numbers, ValueType::F64) + repeated(import.exact_integers, ValueType::I64),
        "");
    imports_.push_back(sized("kera") + sized(import.name) + byte_of(External::Function) +
                       unsigned_leb(type));
    data_.replace(static_cast<size_t>(import.service) * ir::kWordBytes, ir::kWordBytes,
                  little_endian(table_slot(next_function()), ir::kWordBytes));
    add_function(parameters, body);
  }

  std::vector<uint32_t> add_data(const std::vector<std::string>& entries) {
    std::vector<uint32_t> addresses;
    for (const std::string& bytes : entries) {
      data_.resize(aligned(data_.size()));
      const auto [entry, is_new] =
          data_addresses_.try_emplace(bytes, kContextAddress + data_.size());
      if (is_new) data_ += bytes;
      addresses.push_back(entry->second);
    }
    return addresses;
  }

  void add_program(const ir::Program& program, Variant variant, std::vector<uint32_t> addresses) {
    Links links{.data_addresses = std::move(addresses),
                .first_function = next_function(),
                .table_slot = [this](uint32_t function) { return table_slot(function); },
                .kernel_type = [this](size_t parameters) { return kernel_type(parameters); }};
    uint64_t top = aligned(kContextAddress + data_.size());
    for (const low::Function& function : machine::legalise(program, capabilities(variant))) {
      links.frame_address = top;
      top = aligned(top + function.frame_bytes);
      if (top >= kMostStaticBytes) {
        throw UserError(ExitStatus::MachineFailure,
                        "the program's constants and frames do not fit WebAssembly's memory");
      }
      add_function(function.blocks.front().params.size(),
                   write_body(Selector(function, links).run()));
    }
    heap_address_ = std::max(heap_address_, top);
  }

  /// The encoded items of each section.
  std::vector<std::string> types_, imports_, function_types_, globals_, exports_, bodies_;
  std::vector<uint32_t> table_;
  /// From the context on.
  std::string data_;
  std::map<std::string_view, uint32_t> data_addresses_;
  uint64_t heap_address_ = kContextAddress + kAlignment;
};

}  // namespace

std::string compile(std::span<const ir::Program> programs, Variant variant) {
  return ModuleBuilder(programs, variant).finish();
}

std::string custom_section(std::string_view name, std::string_view contents) {
  return section(Section::Custom, sized(name).append(contents));
}

}  // namespace kera::wasm
