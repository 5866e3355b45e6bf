/// Finds the Vulkan devices of this machine.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/vulkan/options.hpp"

namespace winesap::gpu::vulkan {

/// The usable devices, named "vulkan:0" and up with the likeliest to be fast first, and a Problem
/// for each device or loader that cannot be used.
Survey survey();
Survey survey(const Options& options);

}  // namespace winesap::gpu::vulkan
