/// A pass over a data set, a batch at a time, in which the host only starts compiled steps.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "winesap/compile.hpp"
#include "winesap/data.hpp"

namespace winesap::train {

class Sweep {
 public:
  /// Traced once for the full batches, and once more if the last one is shorter.
  using Body = std::function<Tensors(const data::Batch&)>;

  Sweep(const data::Dataset& dataset, std::int64_t batch_size, bool shuffled, const Body& body);

  std::int64_t batch_size() const { return batch_size_; }
  std::int64_t step_count() const;
  /// Of the present pass.
  std::int64_t samples_done() const { return samples_done_; }
  bool finished() const { return samples_done_ == size_; }

  /// Goes back to the start. A shuffled sweep takes the order that the two numbers decide.
  void restart(std::uint64_t seed = 0, std::uint64_t epoch = 0);
  /// Starts the body on the next batch, and does not wait.
  Tensors next();

 private:
  CompiledFunction compile_step(const data::Dataset& dataset, std::int64_t samples,
                                const Body& body) const;

  std::int64_t size_;
  std::int64_t batch_size_;
  std::int64_t samples_done_ = 0;
  Variable cursor_;
  std::optional<Variable> order_;
  std::optional<CompiledFunction> full_step_;
  std::optional<CompiledFunction> short_step_;
};

/// A batch size up to `largest` that divides `samples` if one near it does, to save a compile.
std::int64_t even_batch_size(std::int64_t samples, std::int64_t largest);

}  // namespace winesap::train
