/// Metrics that compiled steps sum on the device, and that the host reads when it wants to.
#pragma once

#include <cstdint>
#include <optional>

#include "winesap/train.hpp"

namespace winesap::train {

class Tally {
 public:
  Tally(std::int64_t batch_size, Device device);

  /// Adds one batch, inside a compiled step.
  void add(const Tensor& loss, const Tensor& output, const Tensor& targets);
  void reset();
  nn::NamedVariables named_state() const;

  /// Waits. The sum of the losses is divided by `loss_count`.
  Metrics read(double loss_count, std::int64_t samples) const;
  /// How many batches came before the first whose loss was not finite.
  std::int64_t finite_batches() const { return finite_batches_.value().item<std::int64_t>(); }

 private:
  std::int64_t batch_size_;
  Variable loss_sum_;
  /// What rounding has added to the sum. A long epoch would otherwise stall a float32 sum.
  Variable excess_;
  Variable finite_batches_;
  /// Right answers for each place in the batch. The host adds them up, which saves a launch.
  Variable hits_;
  /// Known from the first trace. It stays 0 unless the targets are labels.
  std::int64_t labels_per_sample_ = 0;
};

}  // namespace winesap::train
