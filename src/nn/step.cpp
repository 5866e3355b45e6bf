#include "winesap/train/step.hpp"

#include <cmath>

#include "autodiff/backward.hpp"
#include "graph/atomic_step.hpp"
#include "nn/data_parallel.hpp"
#include "nn/options.hpp"
#include "nn/state.hpp"
#include "platform/disk_cache.hpp"
#include "platform/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::train {
namespace {

ranks::Facts list_step_settings(const StepOptions& options) {
  return {{"the precision", std::string(to_string(options.precision))},
          {"the precision of exchanges", std::string(to_string(options.exchange_precision))},
          {"the gradient's largest norm", text("{}", options.max_grad_norm.value_or(HUGE_VAL))},
          {"the count of accumulation steps", text("{}", options.accumulation_steps)}};
}

}  // namespace

Step::Step(const optim::Optimizer& optimizer, StepOptions options)
    : optimizer_(&optimizer), options_(std::move(options)) {
  const AutocastScope refuses_other_dtypes(options_.precision);
  nn::not_negative("step", "max_grad_norm", options_.max_grad_norm.value_or(0));
  const DeviceScope scope(optimizer.lr().device());
  if (const DType dtype = options_.exchange_precision;
      dtype != DType::Float32 && dtype != DType::BFloat16) {
    throw UsageError(
        text("step: exchange_precision is {}; use float32 or bfloat16", to_string(dtype)));
  }
  options_.distributed = options_.distributed && distributed::world_size() > 1;
  if (options_.precision == DType::Float16) {
    for (const auto& entry : scaler_.emplace(options_.loss_scaling).named_state()) {
      nn::follow(entry.second, optimizer.lr());
    }
  }
  if (options_.distributed) {
    ranks::Facts facts = list_step_settings(options_);
    facts["the rule of the update"] = "the one with the hash " + content_name(describe_update());
    start_together(optimizer, facts);
  }
  if (nn::at_least("step", "accumulation_steps", options_.accumulation_steps, 1) == 1) return;
  nn::follow(gathered_count_.emplace(nn::upload_zeros({}, DType::Int64, default_device())),
             optimizer.lr());
  for (const Variable& parameter : optimizer.parameters()) {
    gathered_.push_back(nn::new_follower(parameter, 0));
  }
}

Tensor Step::operator()(const std::function<Tensor()>& loss, std::int64_t samples) const {
  nn::at_least("step", "samples", samples, 1);
  const ShardScope shard(options_.distributed ? samples : 0);
  AtomicStep whole;
  Tensor value;
  const auto scaled_loss = [&] {
    const bool mixed = options_.precision != DType::Float32;
    const AutocastScope autocast(mixed ? options_.precision : autocast_dtype());
    value = loss();
    return scaler_ ? scaler_->scale(value) : value;
  };
  Tensors gradients = optimizer_->differentiate(scaled_loss).gradients;
  if (options_.distributed) {
    ValueAndGradients means =
        average_over_ranks({value, gradients}, samples, options_.exchange_precision);
    value = means.value;
    gradients = std::move(means.gradients);
  }
  if (scaler_) gradients = scaler_->unscale(gradients);
  gathered_count_ ? accumulate(std::move(gradients)) : apply(std::move(gradients));
  whole.commit({value});
  return value;
}

// An overflow stays in the sum, so the scaler sees it when the update is due.
void Step::accumulate(Tensors gradients) const {
  const Tensor count = gathered_count_->value() + 1;
  const Tensor due = count >= options_.accumulation_steps;
  gathered_count_->assign(where(due, 0, count));
  const double share = 1 / static_cast<double>(options_.accumulation_steps);
  Tensors conditions(gradients.size());
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    // A parameter that this call does not use is updated only if an earlier call did.
    if (!has_gradient(gradients[i])) conditions[i] = any(not_equal(gathered_[i].value(), 0));
    gradients[i] = gathered_[i].value() + astype(gradients[i], gathered_[i].dtype()) * share;
    gathered_[i].assign(where(due, 0, gradients[i]));
  }
  const auto update = [&] {
    apply(gradients, conditions);
    return Tensors{};
  };
  cond(due, update, [] { return Tensors{}; });
}

void Step::apply(Tensors gradients, const Tensors& conditions) const {
  if (options_.max_grad_norm) {
    gradients = optim::clip_grad_norm(gradients, *options_.max_grad_norm).gradients;
  }
  scaler_ ? void(scaler_->step(*optimizer_, gradients, conditions))
          : optimizer_->step(gradients, conditions);
  if (options_.scheduler) options_.scheduler->step();
  if (options_.after_update) options_.after_update();
}

// The graph holds every option of the optimizer, the schedule and the loss scaling, of any class.
std::string Step::describe_update() const {
  const auto update = [this](const Tensors& /*nothing*/) {
    Tensors stand_ins;
    for (const Variable& parameter : optimizer_->parameters())
      stand_ins.push_back(parameter.value());
    apply(std::move(stand_ins));
    return Tensors{};
  };
  return compile(update, {.fuse = false}).describe_graph({});
}

nn::NamedVariables Step::named_state() const {
  nn::NamedVariables state;
  const auto add_all = [&](const std::string& prefix, const nn::NamedVariables& variables) {
    for (const auto& [name, variable] : variables) state.emplace_back(prefix + name, variable);
  };
  if (scaler_) add_all("scaler.", scaler_->named_state());
  if (options_.scheduler) add_all("scheduler.", options_.scheduler->named_state());
  if (gathered_count_) state.emplace_back("gathered.count", *gathered_count_);
  for (std::size_t i = 0; i < gathered_.size(); ++i) {
    state.emplace_back(text("gathered.{}", i), gathered_[i]);
  }
  return state;
}

CompiledFunction compile_step(const optim::Optimizer& optimizer, ScalarFunction loss,
                              StepOptions options) {
  return compile([step = Step(optimizer, std::move(options)),
                  loss = std::move(loss)](const Tensors& arguments) {
    const bool is_batch = !arguments.empty() && arguments[0].ndim() > 0 && arguments[0].size() > 0;
    return Tensors{step([&] { return loss(arguments); }, is_batch ? arguments[0].dim(0) : 1)};
  });
}

}  // namespace winesap::train
