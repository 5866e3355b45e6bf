/// A pass over a data set, a batch at a time, in which the host only starts compiled steps, and
/// feeds them if the data set is streamed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "winesap/compile.hpp"
#include "winesap/data.hpp"

namespace winesap::data {

/// Consecutive places in a batch or a data set.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// How many of `count` samples each rank takes. With fewer samples than ranks, the last take none.
Shape rows_of_ranks(std::int64_t count);
/// This rank's part of them.
Stretch shard_of(std::int64_t count);

struct SweepOptions {
  std::int64_t batch_size = 1;
  bool shuffled = false;
  bool augmented = false;
  /// Gives the body only this rank's part of each batch. The counts stay those of whole batches.
  bool sharded = false;
  /// Has each step gather the samples of the next beside its own work, and not before it. On a GPU
  /// that takes two barriers off the path of a small step.
  bool gathers_ahead = false;
  /// Sweeps only these samples, and so cannot be shuffled.
  std::optional<Stretch> only = std::nullopt;
};

class Sweep {
 public:
  /// Traced once for the full batches, and once more if the last one is shorter. It is also told
  /// the size of the whole batch, of which it may have a shard.
  using Body = std::function<Tensors(const Batch&, std::int64_t)>;

  Sweep(const Dataset& dataset, const SweepOptions& options, Body body);

  std::int64_t batch_size() const { return batch_size_; }
  std::int64_t step_count() const;
  /// Of the present pass.
  std::int64_t samples_done() const { return samples_done_; }
  bool finished() const { return samples_done_ == all_.count; }

  /// Goes to the given step of a new pass, whose order the seed and the epoch decide if shuffled.
  void restart(std::uint64_t seed = 0, std::uint64_t epoch = 0, std::int64_t steps_done = 0);
  /// Draws the order of a later pass now, so that the device need not wait for it then.
  void shuffle_ahead(std::uint64_t seed, std::uint64_t epoch);
  /// Starts the body on the next batch, and does not wait.
  Tensors next();

 private:
  /// What this process takes of a batch of `samples`.
  Stretch own_part(std::int64_t samples) const;
  Function step_function(std::int64_t samples) const;
  /// The stored rows of the batch of `samples` at the cursor.
  Function gather_function(std::int64_t samples) const;
  /// Gives the rows of the batch at the cursor, and then the indices of the next.
  Function first_gather_function() const;
  /// Takes those two, and gives them for one batch later after the body's results. Gathering then
  /// waits for nothing else in the step.
  Function step_ahead_function() const;
  Tensors take_step_ahead();
  void move_cursor(std::int64_t samples_done);
  /// The rows of the batch that starts at `position`, for a streamed data set.
  std::vector<std::int32_t> rows_from(std::int64_t position) const;

  Dataset dataset_;
  SweepOptions options_;
  Body body_;
  Stretch all_;
  std::int64_t batch_size_;
  std::int64_t samples_done_ = 0;
  /// The order is on the side that gathers. It is absent unless the sweep is shuffled.
  std::vector<std::int32_t> host_order_;
  std::optional<Variable> device_order_;
  /// What `shuffle_ahead` drew, and for which seed and epoch.
  std::vector<std::int32_t> order_ahead_;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> pass_ahead_;
  std::optional<Variable> cursor_;
  std::optional<CompiledFunction> full_step_;
  std::optional<CompiledFunction> short_step_;
  /// Only if it gathers ahead, when full steps leave the cursor alone.
  std::optional<CompiledFunction> first_gather_;
  /// In the order, of the samples whose indices were taken last.
  std::optional<Variable> positions_ahead_;
  /// What the next full step takes. It is empty at the start of a pass.
  Tensors rows_ahead_;
};

/// A batch size up to `largest` that divides `samples` if one near it does, to save a compile.
std::int64_t even_batch_size(std::int64_t samples, std::int64_t largest);

}  // namespace winesap::data
