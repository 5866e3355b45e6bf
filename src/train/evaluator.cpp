#include "train/evaluator.hpp"

#include "ranks/messages.hpp"
#include "support/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/ops/elementwise.hpp"

namespace winesap::train {

void require_targets(const data::Batch& batch) {
  if (!batch.targets.defined()) throw UsageError("the data set has no targets, which a loss needs");
}

Tensor batch_loss(const Loss& loss, const Tensor& output, const data::Batch& batch) {
  require_targets(batch);
  Tensor value = loss(output, batch.targets);
  if (value.size() != 1) {
    throw ShapeError(text("the loss has shape {}; it must be one value, the mean of the batch",
                          to_string(value.shape())));
  }
  return value;
}

Evaluator::Evaluator(const nn::Layer& model, const Loss& loss, const data::Dataset& dataset,
                     std::int64_t batch_size, bool sharded)
    : dataset_(dataset),
      sharded_(sharded && dataset.size() >= distributed::world_size()),
      own_(sharded_ ? data::shard_of(dataset.size()) : data::Stretch{0, dataset.size()}),
      body_([this, &model, &loss](const data::Batch& batch, std::int64_t samples) {
        const ModeScope mode(model, false);
        const Tensor output = model(batch.inputs);
        const double share = static_cast<double>(samples) / static_cast<double>(own_.count);
        tally_->add(batch_loss(loss, output, batch) * share, output, batch.targets);
        return Tensors{};
      }) {
  use_batches_of(batch_size);
}

void Evaluator::use_batches_of(std::int64_t batch_size) {
  const data::SweepOptions options{.batch_size = data::even_batch_size(own_.count, batch_size),
                                   .only = own_};
  sweep_.emplace(dataset_, options, body_);
  tally_.emplace(sweep_->batch_size(), dataset_.device());
}

Metrics Evaluator::run() {
  Metrics metrics = run_own_part();
  if (!sharded_) return metrics;
  const auto count = static_cast<double>(own_.count);
  const std::vector<double> sums =
      ranks::sum_over_ranks({count, metrics.loss * count, metrics.accuracy.value_or(0) * count});
  metrics.loss = sums[1] / sums[0];
  if (metrics.accuracy) metrics.accuracy = sums[2] / sums[0];
  return metrics;
}

Metrics Evaluator::run_own_part() {
  for (;; use_batches_of(sweep_->batch_size() / 2)) {
    try {
      sweep_->restart();
      tally_->reset();
      while (!sweep_->finished()) sweep_->next();
      return tally_->read(1, sweep_->samples_done());
    } catch (const MemoryError&) {
      if (sweep_->batch_size() == 1) throw;
    }
  }
}

Metrics evaluate(const nn::Layer& model, const Loss& loss, const data::Dataset& dataset,
                 std::int64_t batch_size) {
  return Evaluator(model, loss, dataset, batch_size).run();
}

Tensor predict(const nn::Layer& model, const data::Dataset& dataset, std::int64_t batch_size) {
  data::Sweep sweep(dataset, {.batch_size = data::even_batch_size(dataset.size(), batch_size)},
                    [&](const data::Batch& batch, std::int64_t /*samples*/) {
                      const ModeScope mode(model, false);
                      const Tensor output = model(batch.inputs);
                      if (output.ndim() == 0 || output.length(0) != batch.inputs.length(0)) {
                        throw ShapeError(text(
                            "predict: the model maps {} to {}, which is not a row for each sample",
                            to_string(batch.inputs.shape()), to_string(output.shape())));
                      }
                      return Tensors{output};
                    });

  // Joined on the host: a concat of hundreds of batches would be a graph of its own to compile.
  std::vector<std::byte> bytes;
  Tensor output;
  while (!sweep.finished()) {
    try {
      output = sweep.next().front();
    } catch (const MemoryError&) {
      if (sweep.batch_size() == 1) throw;
      return predict(model, dataset, sweep.batch_size() / 2);
    }
    const std::size_t start = bytes.size();
    bytes.resize(start + static_cast<std::size_t>(output.size()) * size_bytes(output.dtype()));
    output.read_bytes(std::span(bytes).subspan(start));
  }
  Shape shape = output.shape();
  shape.front() = dataset.size();
  const DeviceScope scope(dataset.device());
  return Tensor::from_bytes(bytes, shape, output.dtype());
}

}  // namespace winesap::train
