/// The Driver for a Vulkan device.
#pragma once

#include <memory>

#include "gpu/driver.hpp"
#include "gpu/vulkan/instance.hpp"
#include "gpu/vulkan/options.hpp"
#include "gpu/vulkan/physical_device.hpp"

namespace winesap::gpu::vulkan {

std::unique_ptr<Driver> open_driver(Instance& instance, PhysicalDevice device,
                                    const Options& options);

}  // namespace winesap::gpu::vulkan
