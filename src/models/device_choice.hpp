/// Chooses between a GPU and the CPU by what a training step costs on each. The smallest models
/// are often faster on the CPU.
#pragma once

#include <functional>
#include <string>

#include "models/workloads.hpp"

namespace winesap::nn {

struct DeviceChoice {
  Device device;
  /// Such as "a step takes 0.08 ms there and 0.21 ms on metal:0".
  std::string reason;
};

/// `make` builds the step on the default device, and `key` tells it from other steps. The choice is
/// kept on disk, so that later runs start sooner and give the same bits. Each of a run's epochs, if
/// it has any, adds a few waits for the device to its `epoch_steps`.
DeviceChoice choose_faster_device(Device gpu, const std::string& key,
                                  const std::function<Workload()>& make,
                                  std::int64_t epoch_steps = 0);

}  // namespace winesap::nn
