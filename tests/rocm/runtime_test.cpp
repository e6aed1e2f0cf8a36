// What the `rocm` target asks of AMD's runtime. No GPU runs here: a mock hands it to the simulator.
#include <gtest/gtest.h>

#include "../gpu/calls.h"
#include "base/error.h"
#include "mock/hip_runtime.h"
#include "runtime/gpu/rocm.h"
#include "runtime/targets.h"

namespace kera::gpu_tests {
namespace {

using mock_hip::state;
using testing::IsSubstring;

class MockedRocm : public testing::Test {
 protected:
  void SetUp() override { state() = {&gpu::simulated_hip_driver()}; }

  static void expect_agreement(const std::string& words) {
    const Call call(words);
    EXPECT_EQ(call.run({"rocm"}).digest, call.run({"native"}).digest) << words;
  }
};

TEST_F(MockedRocm, BothTablesHaveEveryCall) {
  for (const cuda::Driver* driver : {&gpu::hip_driver(), &gpu::simulated_hip_driver()}) {
#define KERA_CUDA_CALL(name, symbol, parameters) EXPECT_TRUE(driver->name != nullptr) << #name;
#include "cuda_api/calls.def"
#undef KERA_CUDA_CALL
  }
}

TEST_F(MockedRocm, EveryMemorySpaceWorksAndTrapsComeBack) {
  expect_agreement("spaces N=70000");
  EXPECT_TRUE(Call("trap_between_prints N=5000").run({"rocm"}).trap);
  EXPECT_PRED_FORMAT2(IsSubstring, "-ffp-contract=off", state().flags);
  EXPECT_PRED_FORMAT2(IsSubstring, "-fno-gpu-flush-denormals-to-zero", state().flags);
}

TEST_F(MockedRocm, CodeIsCompiledOnceForEachModel) {
  expect_agreement("blend T=f32 N=5003");
  expect_agreement("blend T=f32 N=5003");
  EXPECT_EQ(state().compilations, 1);
  state().model = "gfx1030";
  expect_agreement("blend T=f32 N=5003");
  EXPECT_EQ(state().compilations, 2);
}

TEST_F(MockedRocm, AMissingGpuIsExplained) {
  state().has_gpu = false;
  EXPECT_PRED_FORMAT2(IsSubstring, "AMD's HIP runtime finds no GPU: ",
                      target_named("rocm").obstacle().value_or(""));
}

TEST_F(MockedRocm, TheCompilersComplaintIsShown) {
  state().complaint = "cannot find ROCm device library";
  try {
    Call("blend T=f64 N=5003").run({"rocm"});
    ADD_FAILURE() << "it ran";
  } catch (const UserError& error) {
    EXPECT_EQ(error.status(), ExitStatus::MachineFailure);
    EXPECT_PRED_FORMAT2(IsSubstring, state().complaint, error.what());
  }
}

}  // namespace
}  // namespace kera::gpu_tests
