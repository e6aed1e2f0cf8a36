// Each of Kera's parsers, with what trusts it, as a function of any bytes. See docs/testing.md.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace kera::fuzz {

struct Reader {
  std::string_view name;
  /// Whether the input was accepted. Any exception is a fault.
  bool (*read)(std::string_view input);
  /// Inputs to start from.
  std::vector<std::string> (*seeds)();
};

bool read_source(std::string_view input);
std::vector<std::string> source_seeds();
bool read_keg_sections(std::string_view input);
std::vector<std::string> keg_seeds();
bool read_data(std::string_view input);
std::vector<std::string> data_seeds();
bool read_evidence(std::string_view input);
std::vector<std::string> evidence_seeds();
bool resume_checkpoint(std::string_view input);
std::vector<std::string> checkpoint_seeds();
bool read_messages(std::string_view input);
std::vector<std::string> message_seeds();

inline constexpr auto kReaders = std::to_array<Reader>({
    {"source", read_source, source_seeds},
    {"keg", read_keg_sections, keg_seeds},
    {"data", read_data, data_seeds},
    {"receipt", read_evidence, evidence_seeds},
    {"checkpoint", resume_checkpoint, checkpoint_seeds},
    {"lsp", read_messages, message_seeds},
});

}  // namespace kera::fuzz
