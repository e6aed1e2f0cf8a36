// Verilog made into models that run in this process, by Verilator and the C++ compiler.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "verilog/interface.h"
#include "verilog/netlist/model.h"

namespace kera::fpga {

struct ModelSource {
  const verilog::Interface* interface = nullptr;
  std::string verilog;
};

struct ModelOptions {
  /// The C++ compiler's, from 0 to 2. A higher one takes longer to build, and runs faster.
  int level = 0;
  bool has_waveform = false;
};

/// The bytes of one shared library with a model of each source, from the cache if it has them. Most
/// of a small build's time is spent once for all its sources.
std::string build_models(std::span<const ModelSource> sources, ModelOptions options);

/// What `build_models` gave, loaded. It must outlive its models.
class ModelLibrary {
 public:
  explicit ModelLibrary(const std::string& bytes);
  ModelLibrary(const ModelLibrary&) = delete;
  ModelLibrary& operator=(const ModelLibrary&) = delete;
  ~ModelLibrary();

  /// Its registers start as noise. A library with waveforms writes a VCD to `waveform`.
  std::unique_ptr<verilog::Model> open(size_t source, double megahertz, int waveform = -1) const;

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace kera::fpga
