// What an auditor is handed: each input is tried as a receipt, an audit log and a policy.
#include "readers.h"
#include "runtime/driver/program.h"
#include "runtime/receipt/keys.h"
#include "runtime/receipt/receipt.h"
#include "runtime/receipt/verify.h"
#include "runtime/security/audit_log.h"
#include "runtime/security/policy.h"
#include "support.h"

namespace kera::fuzz {
namespace {

bool try_receipt(const std::string& text) {
  receipt::Document document;
  if (!accepts([&] { document = receipt::read_receipt(text, "input.json"); })) return false;
  const std::string again = receipt::write_receipt(document.receipt);
  KERA_CHECK(receipt::write_receipt(receipt::read_receipt(again, "again.json").receipt) == again,
             "a receipt changes when it is written");

  static const auto kKey =
      receipt::PublicKey::read(KERA_SOURCE_DIR "/tests/frozen/corpus/language/key.pub");
  static Program program(KERA_SOURCE_DIR "/tests/frozen/corpus/language/main.keg");
  accepts([&] { receipt::verify(document, {.keys = {kKey}}); });
  // With no key, the verifier goes on to the program and to the receipt's own literals.
  accepts([&] { receipt::verify(document, {.program = &program}); });
  return true;
}

bool try_log(const std::string& text) {
  security::AuditTrail trail;
  if (!accepts([&] { trail = security::verify_trail(text); })) return false;
  KERA_CHECK(security::verify_trail(security::export_trail(trail)).head() == trail.head(),
             "an audit log changes when it is written");
  return true;
}

bool try_policy(const std::string& text) {
  return accepts([&] { security::PolicyBuilder().read(path_of(memory_file(text))).build(); });
}

}  // namespace

bool read_evidence(std::string_view input) {
  const std::string text(input);
  return try_receipt(text) || try_log(text) || try_policy(text);
}

std::vector<std::string> evidence_seeds() {
  constexpr size_t kLongest = 4000;
  std::vector<std::string> seeds;
  for (const char* ending : {".receipt.json", ".log", "policy.json"}) {
    for (std::string& file : project_files("tests/frozen/corpus", ending)) {
      if (file.size() <= kLongest) seeds.push_back(std::move(file));
    }
  }
  return seeds;
}

}  // namespace kera::fuzz
