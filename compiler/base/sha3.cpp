// SHA3-256 through OpenSSL. Looking the algorithm up costs more than hashing a node, so it is
// fetched once, and each thread reuses one context.
#include "base/sha3.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <charconv>

#include "base/error.h"

namespace kera {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw UserError(ExitStatus::MachineFailure, "OpenSSL cannot compute SHA3-256");
}

const EVP_MD* algorithm() {
  static const EVP_MD* const fetched = EVP_MD_fetch(nullptr, "SHA3-256", nullptr);
  require(fetched != nullptr);
  return fetched;
}

}  // namespace

std::string Digest::hex() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : storage) {
    text += kDigits[static_cast<uint8_t>(byte) >> 4];
    text += kDigits[static_cast<uint8_t>(byte) & 15];
  }
  return text;
}

std::optional<Digest> Digest::from_hex(std::string_view text) {
  if (text.size() != 2 * kSize) return std::nullopt;
  Digest digest;
  for (size_t i = 0; i < kSize; ++i) {
    const char* pair = &text[2 * i];
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    digest.storage[i] = static_cast<char>(byte);
  }
  return digest;
}

void Sha3::FreeContext::operator()(evp_md_ctx_st* context) const { EVP_MD_CTX_free(context); }

Sha3::Sha3() : context_(EVP_MD_CTX_new()) {
  require(context_ && EVP_DigestInit_ex2(context_.get(), algorithm(), nullptr) == 1);
}

void Sha3::update(const void* data, size_t size) {
  require(EVP_DigestUpdate(context_.get(), data, size) == 1);
}

Digest Sha3::finish() {
  Digest digest;
  auto* out = reinterpret_cast<unsigned char*>(digest.storage.data());
  require(EVP_DigestFinal_ex(context_.get(), out, nullptr) == 1);
  require(EVP_DigestInit_ex2(context_.get(), nullptr, nullptr) == 1);
  return digest;
}

void start_openssl_lightly() {
  constexpr uint64_t kSkipped = OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ADD_ALL_CIPHERS |
                                OPENSSL_INIT_NO_ADD_ALL_DIGESTS |
                                OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS;
  require(OPENSSL_init_crypto(kSkipped, nullptr) == 1);
}

Digest sha3(std::string_view data) {
  thread_local Sha3 hasher;
  hasher.update(data);
  return hasher.finish();
}

}  // namespace kera
