#include "train/data_parallel.hpp"

#include "graph/scopes.hpp"
#include "nn/state.hpp"
#include "ranks/launcher.hpp"
#include "support/environment.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "train/whole_batch.hpp"
#include "winesap/distributed.hpp"
#include "winesap/error.hpp"
#include "winesap/random.hpp"

namespace winesap::train {
namespace {

void warn_of_unlike_devices(Device device) {
  const std::string own =
      text("{} ({})", device.info().name, device.id().substr(0, device.id().find(':')));
  const std::string first = ranks::share_text(own);
  if (first == own) return;
  log_line(LogLevel::Warning,
           text("rank {} is on {} and rank 0 on {}, so their updates may round differently",
                distributed::rank(), own, first));
}

Tensor share_tensor(const Tensor& tensor) {
  const bool is_root = job_place().rank == 0;
  std::string bytes(static_cast<std::size_t>(tensor.size()) * size_bytes(tensor.dtype()), '\0');
  if (is_root) tensor.read_bytes(std::as_writable_bytes(std::span(bytes)));
  bytes = ranks::share_bytes(std::move(bytes));
  if (is_root) return tensor;
  const DeviceScope scope(tensor.device());
  return Tensor::from_bytes(std::as_bytes(std::span(bytes)), tensor.shape(), tensor.dtype());
}

Variables default_generator_state(Device device) {
  const DeviceScope scope(device);
  return random::default_generator().state();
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
  nn::StateDict shared;
  for (const auto& [name, tensor] : tensors) shared.emplace(name, share_tensor(tensor));
  return shared;
}

// The rank goes into the top of the count of draws. A checkpoint holds rank 0's count, from which
// that of any rank follows.
void draw_apart(Device device) {
  constexpr unsigned kCountBits = 48;
  const DeviceScope scope(device);
  const Variable draws = default_generator_state(device)[1];
  const std::uint64_t count =
      draws.value().item<std::uint64_t>() % (std::uint64_t{1} << kCountBits);
  const auto rank = static_cast<std::uint64_t>(distributed::rank());
  draws.assign(Tensor::from<std::uint64_t>({rank << kCountBits | count}, {}));
}

/// Gives a variable rank 0's value when it is first read. That happens while the step is traced, at
/// the same call on every rank, and changes the variable itself and not its value in the trace.
class Peers::SharingScope : public TransformScope {
 public:
  explicit SharingScope(Peers& peers) : shared_(peers.shared_variables_) {
    std::erase_if(shared_, [](const std::weak_ptr<void>& variable) { return variable.expired(); });
  }

  Tensor read(const Variable& variable) override {
    const std::scoped_lock lock(graph_mutex());
    Tensor& stored = VariableAccess::state(variable).value;
    const bool is_local = node_of(stored).traced || node_of(stored).serial >= first_serial_;
    if (shared_.insert(VariableAccess::pointer(variable)).second && !is_local)
      stored = share_tensor(stored);
    return TransformScope::read(variable);
  }

 private:
  decltype(shared_variables_)& shared_;
  std::uint64_t first_serial_ = next_serial();
};

Peers::Peers(const optim::Optimizer& optimizer, ranks::Facts facts, DType exchange_precision)
    : exchange_precision_(exchange_precision) {
  nn::NamedVariables parameters;
  for (const Variable& parameter : optimizer.parameters()) {
    parameters.emplace_back(text("{}", parameters.size()), parameter);
    shared_variables_.insert(VariableAccess::pointer(parameter));
  }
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

Tensors Peers::take_step(const Differentiate& differentiate, const Update& update,
                         const Tensors& batch, const Shards& shards, Device device) {
  const Variables generator = default_generator_state(device);
  for (const Variable& variable : generator)
    shared_variables_.insert(VariableAccess::pointer(variable));
  const auto step = [&](const Tensors& arguments) {
    const SharingScope sharing(*this);
    ValuesAndGradients found =
        differentiate_whole_batch(differentiate, arguments, shards, generator, exchange_precision_);
    update(std::move(found.gradients));
    return found.values;
  };
  if (TransformScope::is_tracing()) return step(batch);
  if (TransformScope::innermost() != nullptr)
    throw UsageError("step: inside cond or grad, a distributed step needs compile around them");
  // Lazy exchanges would run at a different time on each rank.
  return compile(step, {.specialize = false})(batch);
}

}  // namespace winesap::train
