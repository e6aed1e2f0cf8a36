// Checks a receipt against whatever evidence the verifier has, one link at a time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/arguments.h"
#include "runtime/receipt/keys.h"
#include "runtime/receipt/receipt.h"
#include "runtime/security/launch.h"

namespace kera::receipt {

/// In the order that they are checked.
enum class Link : uint8_t { Signature, Program, Input, Result, Log };
inline constexpr size_t kLinkCount = 5;
enum class State : uint8_t { Unchecked, Holds, Broken };

/// Each is the enumerator, in lower case.
std::string_view name_of(Link link);
std::string_view name_of(State state);

struct Finding {
  State state = State::Unchecked;
  /// Safe to show.
  std::string detail;
};

struct Verdict {
  std::array<Finding, kLinkCount> findings;
  bool was_replayed = false;

  Finding& operator[](Link link) { return findings.at(static_cast<size_t>(link)); }
  const Finding& operator[](Link link) const { return findings.at(static_cast<size_t>(link)); }
  /// The first.
  std::optional<Link> broken() const;
  /// No link is broken, and a replay or one of the verifier's keys vouches for the outcome. The
  /// other links only compare evidence with the receipt, which anyone could have written.
  bool is_verified() const;
};

/// Any of it may be absent. A link without evidence stays unchecked.
struct Evidence {
  /// The signature must be by one of these.
  std::vector<PublicKey> keys;

  Program* program = nullptr;
  /// The fingerprint of the module or the entry that was approved.
  std::optional<Digest> expected;
  /// Names the entry in `program`, and accepts it from any module.
  std::optional<std::string> entry;

  bool checks_inputs = true;
  /// All the arguments, or only those that were files, or none. The receipt supplies the rest.
  ArgumentWords words;
  /// Where the paths that the receipt names may start from. It cannot make Kera open a file that
  /// is below neither one of these nor a granted folder.
  std::vector<std::string> input_folders;
  std::vector<std::string> granted_folders;
  /// In place of `words`.
  const Invocation* invocation = nullptr;

  /// Paths. If there is one for each result they are in order; otherwise each may be any result.
  /// Any may instead hold what the run saved.
  std::vector<std::string> result_files;
  /// Adds a target and options to the request, and launches it under the verifier's own policy.
  std::function<security::RunReport(security::RunRequest&)> replay;

  /// As `export_trail` writes it.
  std::optional<std::string> log;
};

/// Nothing is read or run on the word of a receipt whose signature fails, and nothing is run unless
/// the program and the inputs hold. Throws UserError if evidence cannot be read, or a replay cannot
/// be made.
Verdict verify(const Document& document, const Evidence& evidence);

}  // namespace kera::receipt
