#include "graph/effects.h"

namespace kera {

std::vector<std::string> effect_names(Effects effects) {
  std::vector<std::string> names;
  for (size_t i = 0; i < kEffectNames.size(); ++i) {
    if ((effects & effect_bit(static_cast<Effect>(i))) != 0) names.emplace_back(kEffectNames[i]);
  }
  return names;
}

}  // namespace kera
