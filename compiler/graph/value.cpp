#include "graph/value.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "graph/float_format.h"

namespace kera {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are read and written as bytes");

constexpr size_t kHugePage = size_t{2} << 20;
/// More than any address space holds, and small enough that no size computed from it overflows.
constexpr int64_t kTooManyScalars = int64_t{1} << 56;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

std::shared_ptr<std::byte> allocate_small(size_t size) {
  const size_t padded = round_up(std::max<size_t>(size, 1), Array::kAlignment);
  void* memory = std::aligned_alloc(Array::kAlignment, padded);
  if (memory == nullptr) return nullptr;
  std::memset(memory, 0, padded);
  return {static_cast<std::byte*>(memory), [](std::byte* block) { std::free(block); }};
}

/// Kernels read arguments in place, and with small pages a pass over them waits on the TLB.
std::shared_ptr<std::byte> allocate_large(size_t size) {
  const size_t padded = round_up(size, kHugePage);
  const size_t mapped = padded + kHugePage;
  void* mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  void* start = mapping;
  size_t space = mapped;
  std::align(kHugePage, padded, start, space);
#ifdef MADV_HUGEPAGE
  // Only advice: small pages work too. The tail has them, as a huge one would be mostly waste.
  madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(start), [=](std::byte*) { munmap(mapping, mapped); }};
}

template <typename Word>
Bits load(const std::byte* data, int64_t index) {
  Word word = 0;
  std::memcpy(&word, data + (index * sizeof(Word)), sizeof(Word));
  return word;
}

template <typename Word>
void store(std::byte* data, int64_t index, Bits bits) {
  std::memcpy(data + (index * sizeof(Word)), &bits, sizeof(Word));
}

template <typename Word, ScalarKind kKind>
void canonicalize_floats(std::byte* data, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (is_nan_bits(kKind, load<Word>(data, i))) store<Word>(data, i, nan_bits(kKind));
  }
}

int64_t checked_count(const Shape& shape) {
  if (const std::optional<int64_t> count = element_count(shape)) return *count;
  throw UserError(ExitStatus::MachineFailure,
                  "out of memory: a tensor of shape " + shape_to_string(shape) + " is too large");
}

}  // namespace

std::optional<int64_t> element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  bool overflowed = false;
  for (const int64_t extent : shape) {
    if (extent == 0) return 0;
    overflowed = __builtin_mul_overflow(count, extent, &count) || overflowed;
  }
  if (overflowed) return std::nullopt;
  return count;
}

std::string shape_to_string(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

std::shared_ptr<std::byte> allocate_scalars(ScalarKind kind, int64_t count) {
  KERA_CHECK(count >= 0, "a negative element count");
  if (count < kTooManyScalars) {
    const size_t size = static_cast<size_t>(count) * byte_size(kind);
    if (auto memory = size < kHugePage ? allocate_small(size) : allocate_large(size)) return memory;
  }
  const std::string unit =
      kind == ScalarKind::U8 ? "bytes" : "elements of " + std::string(name_of(kind));
  throw UserError(ExitStatus::MachineFailure,
                  "out of memory: no room for " + std::to_string(count) + " " + unit);
}

Bits load_scalar(ScalarKind kind, const std::byte* data, int64_t index) {
  switch (byte_size(kind)) {
    case 1: return load<uint8_t>(data, index);
    case 2: return load<uint16_t>(data, index);
    case 4: return load<uint32_t>(data, index);
    default: return load<uint64_t>(data, index);
  }
}

void store_scalar(ScalarKind kind, std::byte* data, int64_t index, Bits bits) {
  switch (byte_size(kind)) {
    case 1: store<uint8_t>(data, index, bits); break;
    case 2: store<uint16_t>(data, index, bits); break;
    case 4: store<uint32_t>(data, index, bits); break;
    default: store<uint64_t>(data, index, bits);
  }
}

Array::Array(ScalarKind kind, Shape shape)
    : kind_(kind),
      shape_(std::move(shape)),
      count_(checked_count(shape_)),
      storage_(allocate_scalars(kind, count_)) {}

Array::Array(ScalarKind kind, Shape shape, std::shared_ptr<std::byte> storage)
    : kind_(kind),
      shape_(std::move(shape)),
      count_(checked_count(shape_)),
      storage_(std::move(storage)) {}

Array Array::of_scalar(ScalarKind kind, Bits bits) {
  Array array(kind, {});
  array.set(0, bits);
  return array;
}

Array Array::of_text(std::string_view text) {
  Array array(ScalarKind::U8, {std::ssize(text)});
  if (!text.empty()) std::memcpy(array.data(), text.data(), text.size());
  return array;
}

Array Array::clone() const {
  Array copy(kind_, shape_);
  if (count_ > 0) std::memcpy(copy.data(), data(), size_in_bytes());
  return copy;
}

std::string_view Array::text() const {
  return {reinterpret_cast<const char*>(data()), size_in_bytes()};
}

void Array::canonicalize() {
  switch (kind_) {
    case ScalarKind::F16: canonicalize_floats<uint16_t, ScalarKind::F16>(data(), count_); break;
    case ScalarKind::BF16: canonicalize_floats<uint16_t, ScalarKind::BF16>(data(), count_); break;
    case ScalarKind::F32: canonicalize_floats<uint32_t, ScalarKind::F32>(data(), count_); break;
    case ScalarKind::F64: canonicalize_floats<uint64_t, ScalarKind::F64>(data(), count_); break;
    default: break;
  }
}

Value Value::clone() const {
  Value copy{type, {}};
  for (const Array& leaf : leaves) copy.leaves.push_back(leaf.clone());
  return copy;
}

}  // namespace kera
