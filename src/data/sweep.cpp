#include "data/sweep.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "data/dataset.hpp"
#include "graph/node.hpp"
#include "platform/arithmetic.hpp"
#include "platform/shuffle.hpp"
#include "platform/text.hpp"
#include "runtime/budget.hpp"
#include "runtime/trace.hpp"
#include "winesap/distributed.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::data {

Stretch shard_of(std::int64_t count, std::int64_t fewest) {
  const std::int64_t ranks = distributed::world_size();
  const std::int64_t rank = distributed::rank();
  if (count < ranks * fewest) return {0, count};
  const std::int64_t longer = count % ranks;
  return {count / ranks * rank + std::min(rank, longer), count / ranks + (rank < longer ? 1 : 0)};
}

Sweep::Sweep(const Dataset& dataset, const SweepOptions& options, Body body)
    : dataset_(dataset),
      options_(options),
      body_(std::move(body)),
      all_(options.only.value_or(Stretch{0, dataset.size()})),
      batch_size_(std::min(options.batch_size, all_.count)) {
  const std::int64_t size = dataset.size();
  if (options.batch_size < 1)
    throw UsageError(text("batch_size must be 1 or more, and is {}", options.batch_size));
  if (size == 0) throw UsageError("the data set has no samples");
  if (size > std::numeric_limits<std::int32_t>::max())
    throw UsageError(text("the data set has {} samples, and the most is 2^31 - 1", size));
  if (!dataset.streamed()) {
    // Unlike `zeros`, an upload needs no kernel to be compiled.
    const DeviceScope scope(dataset.device());
    cursor_.emplace(Tensor::from<std::int32_t>({0}, {}));
    if (options.shuffled) device_order_.emplace(Tensor::from(std::vector<std::int32_t>(size)));
  }
  full_step_ = compile(step_function(batch_size_));
  if (all_.count % batch_size_ != 0) short_step_ = compile(step_function(all_.count % batch_size_));
}

// Batch norm needs two samples, and must not fail only when the last batch comes.
Stretch Sweep::own_part(std::int64_t samples) const {
  return options_.sharded ? shard_of(samples, samples < batch_size_ ? 2 : 1) : Stretch{0, samples};
}

Function Sweep::step_function(std::int64_t samples) const {
  return [dataset = dataset_, augmented = options_.augmented, samples, own = own_part(samples),
          body = body_, cursor = cursor_, order = device_order_](const Tensors& fetched) {
    if (!cursor) return body(DatasetAccess::transform(dataset, fetched, augmented), samples);
    const Tensor start = cursor->value();
    const Tensor positions = (own.first > 0 ? start + own.first : start) + arange(own.count);
    cursor->assign(start + samples);
    return body(dataset.batch(order ? take(order->value(), positions) : positions, augmented),
                samples);
  };
}

std::int64_t Sweep::step_count() const { return divide_up(all_.count, batch_size_); }

void Sweep::restart(std::uint64_t seed, std::uint64_t epoch, std::int64_t steps_done) {
  const DeviceScope scope(dataset_.device());
  samples_done_ = std::min(steps_done * batch_size_, all_.count);
  const auto start = static_cast<std::int32_t>(all_.first + samples_done_);
  if (cursor_) cursor_->assign(Tensor::from<std::int32_t>({start}, {}));
  if (options_.shuffled) host_order_ = shuffled_indices(dataset_.size(), seed, epoch);
  if (device_order_) device_order_->assign(Tensor::from(std::exchange(host_order_, {})));
}

std::vector<std::int32_t> Sweep::rows_from(std::int64_t position) const {
  std::vector<std::int32_t> rows;
  const Stretch own = own_part(std::min(batch_size_, all_.count - position));
  position += all_.first + own.first;
  for (const std::int64_t end = position + own.count; position < end; ++position) {
    rows.push_back(host_order_.empty() ? static_cast<std::int32_t>(position)
                                       : host_order_[position]);
  }
  return rows;
}

Tensors Sweep::next() {
  const DeviceScope scope(dataset_.device());
  const std::int64_t samples = std::min(batch_size_, all_.count - samples_done_);
  Tensors fetched;
  if (dataset_.streamed()) {
    fetched = DatasetAccess::fetch(dataset_, rows_from(samples_done_));
    // The disk works on the next batch while the device works on this one.
    DatasetAccess::prefetch(dataset_, rows_from(samples_done_ + samples));
  }
  samples_done_ += samples;
  try {
    return samples == batch_size_ ? (*full_step_)(fetched) : (*short_step_)(fetched);
  } catch (const MemoryError& error) {
    // A streamed batch is an argument, so the compiled step has tried smaller ones itself.
    if (dataset_.streamed()) throw;
    const std::scoped_lock lock(graph_mutex());
    const auto trace = [this](std::int64_t fewer) { return Trace(step_function(fewer), {}, {}); };
    throw MemoryError(error.what() + name_largest_batch(samples, trace));
  }
}

std::int64_t even_batch_size(std::int64_t samples, std::int64_t largest) {
  if (samples <= largest) return largest;
  for (std::int64_t size = largest; size > largest / 2; --size) {
    if (samples % size == 0) return size;
  }
  return largest;
}

}  // namespace winesap::data
