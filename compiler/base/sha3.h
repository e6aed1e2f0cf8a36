// SHA3-256, the one hash behind fingerprints, digests and receipts.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace kera {

/// Ordered by its bytes, the first most significant.
struct Digest {
  static constexpr size_t kSize = 32;
  std::array<char, kSize> storage{};

  std::string_view bytes() const { return {storage.data(), kSize}; }
  /// 64 lower-case digits.
  std::string hex() const;
  /// Takes digits of either case.
  static std::optional<Digest> from_hex(std::string_view text);

  std::strong_ordering operator<=>(const Digest& other) const { return bytes() <=> other.bytes(); }
  bool operator==(const Digest&) const = default;
};

/// Hashes data that arrives in pieces.
class Sha3 {
 public:
  Sha3();
  void update(const void* data, size_t size);
  void update(std::string_view data) { update(data.data(), data.size()); }
  /// Leaves the hasher ready for another message.
  Digest finish();

 private:
  struct FreeContext {
    void operator()(evp_md_ctx_st* context) const;
  };
  std::unique_ptr<evp_md_ctx_st, FreeContext> context_;
};

Digest sha3(std::string_view data);

/// Makes the first hash quicker by skipping OpenSSL's configuration file and legacy tables. That
/// holds for the whole process, so it is for a `main`, never for a library.
void start_openssl_lightly();

}  // namespace kera
