#include "nn/data_parallel.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/node.hpp"
#include "nn/state.hpp"
#include "platform/disk_cache.hpp"
#include "platform/environment.hpp"
#include "platform/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::train {
namespace {

thread_local std::int64_t shard_samples = 0;

/// The places of the gradients that exist, in the order in which the backward pass makes them.
std::vector<std::size_t> order_of_making(const Tensors& gradients) {
  std::vector<std::size_t> places(gradients.size());
  std::iota(places.begin(), places.end(), 0);
  std::erase_if(places, [&](std::size_t place) { return !gradients[place].defined(); });
  std::ranges::stable_sort(places, {},
                           [&](std::size_t place) { return node_of(gradients[place]).serial; });
  return places;
}

void warn_of_unlike_devices(Device device) {
  const std::string own =
      text("{} ({})", device.info().name, device.id().substr(0, device.id().find(':')));
  const std::string first = ranks::share_text(own);
  if (first == own) return;
  log_line(LogLevel::Warning,
           text("rank {} is on {} and rank 0 on {}, so their updates may round differently",
                distributed::rank(), own, first));
}

}  // namespace

std::string describe_layout(const nn::StateDict& tensors) {
  std::string layout;
  std::int64_t values = 0;
  for (const auto& [name, tensor] : tensors) {
    layout += text("{} {} {}\n", name, to_string(tensor.dtype()), to_string(tensor.shape()));
    values += tensor.size();
  }
  return text("{} values in {} tensors (layout {})", values, tensors.size(), content_name(layout));
}

nn::StateDict share_tensors(const nn::StateDict& tensors) {
  const bool is_root = distributed::rank() == 0;
  nn::StateDict shared;
  for (const auto& [name, tensor] : tensors) {
    std::string bytes(static_cast<std::size_t>(tensor.size()) * size_bytes(tensor.dtype()), '\0');
    if (is_root) tensor.read_bytes(std::as_writable_bytes(std::span(bytes)));
    bytes = ranks::share_bytes(std::move(bytes));
    const DeviceScope scope(tensor.device());
    shared.emplace(name, is_root ? tensor
                                 : Tensor::from_bytes(std::as_bytes(std::span(bytes)),
                                                      tensor.shape(), tensor.dtype()));
  }
  return shared;
}

void start_together(const optim::Optimizer& optimizer, ranks::Facts facts) {
  nn::NamedVariables parameters;
  for (const Variable& parameter : optimizer.parameters())
    parameters.emplace_back(text("{}", parameters.size()), parameter);
  facts.insert({{"the version of Winesap", WINESAP_VERSION},
                {"the model", describe_layout(nn::read_state(parameters))},
                {"the optimizer", describe_layout(optimizer.state_dict())},
                {"the learning rate", text("{}", optimizer.initial_lr().value().item<float>())}});
  ranks::require_agreement(facts);
  warn_of_unlike_devices(optimizer.lr().device());
  nn::write_state(parameters, share_tensors(nn::read_state(parameters)));
  optimizer.load_state_dict(share_tensors(optimizer.state_dict()));
  draw_apart(optimizer.lr().device());
}

// The rank goes into the top of the count of draws. A checkpoint holds rank 0's count, from which
// that of any rank follows.
void draw_apart(Device device) {
  constexpr unsigned kCountBits = 48;
  const DeviceScope scope(device);
  const Variable draws = random::default_generator().state()[1];
  const std::uint64_t count =
      draws.value().item<std::uint64_t>() % (std::uint64_t{1} << kCountBits);
  const auto rank = static_cast<std::uint64_t>(distributed::rank());
  draws.assign(Tensor::from<std::uint64_t>({rank << kCountBits | count}, {}));
}

ShardScope::ShardScope(std::int64_t samples)
    : outer_samples_(std::exchange(shard_samples, samples)) {}
ShardScope::~ShardScope() { shard_samples = outer_samples_; }

Tensor total_weight(const Tensor& own) {
  if (shard_samples == 0) return own;
  const Tensor samples = full_like(own, shard_samples);
  const Tensors sums = distributed::all_reduce(Tensors{own, samples});
  return sums[0] * samples / sums[1];
}

ValueAndGradients average_over_ranks(ValueAndGradients own, std::int64_t samples, DType precision) {
  const AutocastScope as_written(DType::Float32);
  const DeviceScope scope(own.value.device());
  const auto weighted = [&](const Tensor& mean) {
    return astype(mean, promote_types(mean.dtype(), DType::Float32)) * samples;
  };
  const std::vector<std::size_t> places = order_of_making(own.gradients);
  Tensors sums{full({}, samples, DType::Float32), weighted(own.value)};
  for (const std::size_t place : places) {
    const Tensor sum = weighted(own.gradients[place]);
    sums.push_back(precision == DType::BFloat16 ? astype(sum, precision) : sum);
  }
  sums = distributed::all_reduce(sums);
  const auto mean_like = [&](const Tensor& sum, const Tensor& model) {
    return astype(astype(sum, promote_types(sum.dtype(), DType::Float32)) / sums[0], model.dtype());
  };
  own.value = mean_like(sums[1], own.value);
  for (std::size_t i = 0; i < places.size(); ++i)
    own.gradients[places[i]] = mean_like(sums[i + 2], own.gradients[places[i]]);
  return own;
}

}  // namespace winesap::train
