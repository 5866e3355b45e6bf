/// Finds the GPUs that Metal offers.
#pragma once

#include "gpu/driver.hpp"

namespace winesap::gpu::metal {

/// Those that are not low-power come first. On a system other than macOS it is empty.
Survey survey();

}  // namespace winesap::gpu::metal
