#include "base/error.h"

namespace kera {

void internal_error(std::string_view what, std::source_location where) {
  std::string_view file = where.file_name();
  file.remove_prefix(file.rfind('/') + 1);
  throw InternalError(std::string(what) + " (" + std::string(file) + ":" +
                      std::to_string(where.line()) + ")");
}

}  // namespace kera
