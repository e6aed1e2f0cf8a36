// What the tests of identity and of the .keg file share.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "base/files.h"
#include "runtime/driver/program.h"

namespace kera {

inline std::string fixture_path(const std::string& name) {
  return KERA_SOURCE_DIR "/tests/keg/" + name;
}

inline std::unique_ptr<Program> checked(const std::string& source,
                                        const std::string& path = "test.kera") {
  auto program = std::make_unique<Program>(path, source);
  if (program->is_rejected()) {
    ADD_FAILURE() << render(program->sources(), program->diagnostics().all()[0]);
  }
  return program;
}

inline std::unique_ptr<Program> everything(const std::string& path = "everything.kera") {
  return checked(read_file(fixture_path("everything.kera")), path);
}

}  // namespace kera
