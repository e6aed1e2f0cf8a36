// The compiler recurses as deep as programs may nest, which is more than a default stack allows.
#pragma once

#include <functional>

namespace kera {

/// Runs `work` on a thread with a large stack, waits for it, and rethrows what it throws.
void run_on_large_stack(const std::function<void()>& work);

}  // namespace kera
