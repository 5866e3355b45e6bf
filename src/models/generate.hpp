/// Text from a model of bytes, each drawn from what it predicts after those before.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "models/saved_model.hpp"

namespace winesap::nn {

struct SamplingOptions {
  std::int64_t length_bytes = 200;
  /// Divides the logits. 0 always takes the likeliest byte.
  double temperature = 0.8;
  /// Draws only among this many of the likeliest bytes.
  std::optional<std::int64_t> top_k = std::nullopt;
  std::uint64_t seed = 0;
};

/// Gives `emit` each byte that follows `prompt`, of which the model sees the end. A model of UTF-8
/// text gives only whole characters, and no control character but white space.
void generate(const SavedModel& model, std::string prompt, const SamplingOptions& options,
              const std::function<void(char)>& emit);

}  // namespace winesap::nn
