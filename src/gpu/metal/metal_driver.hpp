/// The Driver for Metal.
#pragma once

#include <memory>

#include "gpu/metal/gpu.hpp"

namespace winesap::gpu::metal {

/// Runs a small kernel first, and throws DeviceError if the GPU cannot.
std::unique_ptr<Driver> open_driver(const Gpu& gpu);

}  // namespace winesap::gpu::metal
