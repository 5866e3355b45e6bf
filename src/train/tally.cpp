#include "train/tally.hpp"

#include <numeric>

#include "graph/shape.hpp"
#include "nn/state.hpp"
#include "winesap/ops.hpp"

namespace winesap::train {
namespace {

bool are_labels_for(const Tensor& targets, const Tensor& output) {
  if (!is_integer(targets.dtype()) || output.ndim() < 2) return false;
  Shape without_classes = output.shape();
  without_classes.erase(without_classes.begin() + 1);
  return targets.shape() == without_classes;
}

}  // namespace

Tally::Tally(std::int64_t batch_size, Device device)
    : batch_size_(batch_size),
      loss_sum_(nn::upload_zeros({}, DType::Float32, device)),
      excess_(nn::upload_zeros({}, DType::Float32, device)),
      finite_batches_(nn::upload_zeros({}, DType::Int32, device)),
      hits_(nn::upload_zeros({batch_size}, DType::UInt32, device)) {}

void Tally::add(const Tensor& loss, const Tensor& output, const Tensor& targets) {
  const Tensor before = loss_sum_.value();
  const Tensor term = reshape(astype(loss, DType::Float32), {}) - excess_.value();
  const Tensor after = before + term;
  loss_sum_.assign(after);
  excess_.assign(where(isfinite(after), (after - before) - term, 0));
  finite_batches_.assign(finite_batches_.value() + astype(isfinite(after), DType::Int32));

  if (!are_labels_for(targets, output)) return;
  const Size samples = targets.length(0);
  labels_per_sample_ = element_count(with_length(targets.shape(), 0, 1));
  Tensor hits = astype(
      equal(astype(argmax(output, 1), DType::Int32), astype(targets, DType::Int32)), DType::UInt32);
  if (hits.ndim() > 1) hits = sum(flatten(hits, 1), {1});
  hits_.assign(hits_.value() + pad(hits, {{0, batch_size_ - samples}}));
}

nn::NamedVariables Tally::named_state() const {
  return {{"loss_sum", loss_sum_},
          {"excess", excess_},
          {"finite_batches", finite_batches_},
          {"hits", hits_}};
}

void Tally::reset() {
  for (const auto& [name, variable] : named_state()) {
    variable.assign(nn::upload_zeros(variable.shape(), variable.dtype(), variable.device()));
  }
}

Metrics Tally::read(double loss_count, std::int64_t samples) const {
  Metrics metrics{.loss = loss_sum_.value().item<float>() / loss_count};
  if (labels_per_sample_ > 0) {
    const std::vector<std::uint32_t> hits = hits_.value().to_vector<std::uint32_t>();
    metrics.accuracy = std::accumulate(hits.begin(), hits.end(), 0.0) /
                       static_cast<double>(samples * labels_per_sample_);
  }
  return metrics;
}

}  // namespace winesap::train
