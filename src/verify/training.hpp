/// Short trainings that check a device on whole steps: forward, backward and Adam.
/// Each works on the default device, and describes what went wrong, or returns an empty string.
#pragma once

#include <functional>
#include <string>

#include "models/models.hpp"

namespace winesap::verify {

/// Gives the samples and the labels of a step, on the default device.
using BatchSource = std::function<Tensors(int step)>;

/// Two correct float32 runs drift apart, so each step starts from the CPU's weights and optimizer
/// state. The loss must then agree within 1e-4, and the gradient and the update within 1% in norm.
/// With no `batches`, they are generated.
std::string check_tracks_cpu(const nn::Architecture& architecture, int steps,
                             const BatchSource& batches = {});

/// Two runs from one seed must end with the same bits, and with a lower loss than they began with.
std::string check_repeats(const nn::Architecture& architecture, int steps);

}  // namespace winesap::verify
