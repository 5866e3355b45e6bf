/// Short trainings that check a device on whole steps: forward, backward and Adam.
/// Each works on the default device, and describes what went wrong, or returns an empty string.
#pragma once

#include <string>

#include "nn/models.hpp"

namespace winesap::verify {

/// Two correct float32 runs drift apart, so each step starts from the CPU's weights and optimizer
/// state. The loss must then agree within 1e-4, and the gradient and the update within 1% in norm.
std::string check_tracks_cpu(const nn::Architecture& architecture, int steps);

/// Two runs from one seed must end with the same bits, and with a lower loss than they began with.
std::string check_repeats(const nn::Architecture& architecture, int steps);

}  // namespace winesap::verify
