#include "nn/sweep.hpp"

#include <algorithm>
#include <limits>

#include "nn/state.hpp"
#include "platform/arithmetic.hpp"
#include "platform/shuffle.hpp"
#include "platform/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::train {

Sweep::Sweep(const data::Dataset& dataset, std::int64_t batch_size, bool shuffled, const Body& body)
    : size_(dataset.size()),
      batch_size_(std::min(batch_size, size_)),
      cursor_(nn::upload_zeros({}, DType::Int32, dataset.device())) {
  if (batch_size < 1) throw UsageError(text("batch_size must be 1 or more, and is {}", batch_size));
  if (size_ == 0) throw UsageError("the data set has no samples");
  if (size_ > std::numeric_limits<std::int32_t>::max()) {
    throw UsageError(text("the data set has {} samples, and the most is 2^31 - 1", size_));
  }
  if (shuffled) order_.emplace(nn::upload_zeros({size_}, DType::Int32, dataset.device()));
  full_step_ = compile_step(dataset, batch_size_, body);
  if (size_ % batch_size_ != 0) short_step_ = compile_step(dataset, size_ % batch_size_, body);
}

CompiledFunction Sweep::compile_step(const data::Dataset& dataset, std::int64_t samples,
                                     const Body& body) const {
  return compile([dataset, samples, body, cursor = cursor_, order = order_](const Tensors&) {
    const Tensor start = cursor.value();
    const Tensor positions = start + arange(samples);
    cursor.assign(start + samples);
    return body(dataset.batch(order ? take(order->value(), positions) : positions));
  });
}

std::int64_t Sweep::step_count() const { return divide_up(size_, batch_size_); }

void Sweep::restart(std::uint64_t seed, std::uint64_t epoch) {
  const DeviceScope scope(cursor_.device());
  samples_done_ = 0;
  cursor_.assign(nn::upload_zeros({}, DType::Int32, cursor_.device()));
  if (order_) order_->assign(Tensor::from(shuffled_indices(size_, seed, epoch)));
}

Tensors Sweep::next() {
  const DeviceScope scope(cursor_.device());
  const std::int64_t samples = std::min(batch_size_, size_ - samples_done_);
  samples_done_ += samples;
  return samples == batch_size_ ? (*full_step_)() : (*short_step_)();
}

std::int64_t even_batch_size(std::int64_t samples, std::int64_t largest) {
  if (samples <= largest) return largest;
  for (std::int64_t size = largest; size > largest / 2; --size) {
    if (samples % size == 0) return size;
  }
  return largest;
}

}  // namespace winesap::train
