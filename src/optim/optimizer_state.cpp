#include "optim/optimizer_state.hpp"

#include <algorithm>

#include "graph/guards.hpp"
#include "graph/scopes.hpp"
#include "nn/options.hpp"
#include "nn/state.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::optim {
namespace {

using Range = OptimizerState::Range;

/// A state without it is from before options and counts were saved.
constexpr const char* kMissedSteps = "missed_steps";

double checked(std::string_view name, double value, Range range) {
  switch (range) {
    case Range::NotNegative: return nn::not_negative("optimizer", name, value);
    case Range::Fraction: return nn::fraction("optimizer", name, value);
    case Range::ProperFraction: return nn::proper_fraction("optimizer", name, value);
    case Range::Flag: break;
  }
  return value != 0 ? 1 : 0;
}

/// Whether `stored` is `number`, or what float32 keeps of it.
bool stands_for(double stored, double number) {
  return stored == number || stored == static_cast<double>(static_cast<float>(number));
}

void refuse_while_tracing(std::string_view option) {
  if (!TransformScope::is_tracing()) return;
  throw UsageError(
      text("optimizer: \"{}\" cannot be turned on or off inside compile or a loop; set it before "
           "the call",
           option));
}

}  // namespace

Operand Hyperparameter::complement() const {
  return tensor.defined() ? Operand(1 - tensor) : Operand(1 - number);
}

Tensor Hyperparameter::unless_zero(const Tensor& used, const Tensor& unused) const {
  if (tensor.defined()) return where(equal(tensor, 0), unused, used);
  return number == 0 ? unused : used;
}

OptimizerState::OptimizerState(Variables parameters, const Variable& lr, const Variable& initial_lr,
                               Variable steps)
    : parameters_(std::move(parameters)),
      lr_(lr),
      steps_(std::move(steps)),
      missed_steps_(nn::upload_zeros({std::ssize(parameters_)}, DType::Int64, lr.device())),
      lags_(parameters_.size()) {
  note_local(this);
  options_.push_back({"lr", Range::NotNegative, 0, 0, {}, lr});
  options_.push_back({"initial_lr", Range::NotNegative, 0, 0, {}, initial_lr});
  nn::follow(lr_, parameters_.front());
  for (const Variable& scalar : {initial_lr, steps_, missed_steps_}) nn::follow(scalar, lr_);
}

void OptimizerState::guard_form() { guard(shared_from_this(), &OptimizerState::form_); }

void OptimizerState::change_form() {
  ++form_;
  note_change();
}

Tensor OptimizerState::upload(double value) const {
  return nn::upload_reals({value}, {}, lr_.dtype(), lr_.device());
}

void OptimizerState::add_option(const std::string& name, double value, Range range) {
  const double number = checked(name, value, range);
  options_.push_back({name, range, number, number});
}

bool OptimizerState::has_option(std::string_view name) const {
  return std::ranges::find(options_, name, &Option::name) != options_.end();
}

std::map<std::string, double> OptimizerState::first_options() const {
  std::map<std::string, double> values;
  for (const Option& option : options_) {
    if (!option.name.ends_with("lr")) values[option.name] = option.first;
  }
  return values;
}

OptimizerState::Option& OptimizerState::find_option(std::string_view name) {
  const auto found = std::ranges::find(options_, name, &Option::name);
  if (found != options_.end()) return *found;
  throw UsageError(text("optimizer: there is no option \"{}\"; this one has {}", name,
                        join(options_, ", ", [](const Option& option) { return option.name; })));
}

Hyperparameter OptimizerState::hyperparameter(std::string_view name) {
  guard_form();
  const Option& option = find_option(name);
  return {option.number, nn::value_or_nothing(option.variable)};
}

double OptimizerState::read_option(std::string_view name) {
  const auto [number, tensor] = hyperparameter(name);
  if (!tensor.defined() || same_node(tensor, find_option(name).uploaded)) return number;
  const auto stored = tensor.item<double>();
  return stands_for(stored, number) ? number : stored;
}

void OptimizerState::set_option(std::string_view name, double value) {
  Option& option = find_option(name);
  const double number = checked(name, value, option.range);
  if (option.range == Range::Flag) {
    if (number == hyperparameter(name).number) return;
    refuse_while_tracing(name);
    make_slots_for(option.name);
    option.number = number;
    change_form();
  } else if (option.variable || number != hyperparameter(name).number) {
    const Tensor uploaded = upload(number);
    assign_option(name, uploaded);
    option.number = number;
    option.uploaded = uploaded;
  }
}

void OptimizerState::assign_option(std::string_view name, const Tensor& value) {
  nn::assign_converted(option_variable(name), value);
  guard_form();
  if (name == "lr" && !schedule_start_) nn::assign_converted(option_variable("initial_lr"), value);
}

Variable OptimizerState::option_variable(std::string_view name) {
  Option& option = find_option(name);
  if (option.range == Range::Flag) {
    throw UsageError(text("optimizer: \"{}\" is a flag; set it to true or false", name));
  }
  if (option.variable) return *option.variable;
  make_slots_for(option.name);
  const Variable variable = option.variable.emplace(upload(option.number));
  nn::follow(variable, lr_);
  change_form();
  return variable;
}

Variable OptimizerState::attach_scheduler() {
  if (schedule_start_) return *schedule_start_;
  change_form();
  return schedule_start_.emplace(option_variable("initial_lr"));
}

void OptimizerState::start_schedulers_at(double rate) {
  nn::follow(schedule_start_.emplace(upload(rate)), lr_);
  change_form();
}

Variables OptimizerState::new_variables(const Slot& slot) const {
  Variables variables;
  for (const Variable& parameter : parameters_) {
    variables.push_back(nn::new_follower(parameter, slot.initial));
  }
  return variables;
}

void OptimizerState::add_slot(const std::string& name, double initial, const std::string& option) {
  Slot& added = slots_.emplace_back(Slot{name, initial, option});
  if (option.empty() || find_option(option).number != 0) added.variables = new_variables(added);
}

void OptimizerState::make_slots_for(const std::string& option) {
  for (Slot& lacking : slots_) {
    if (lacking.option != option || !lacking.variables.empty()) continue;
    refuse_while_tracing(option);
    lacking.variables = new_variables(lacking);
    if (option != counted_option_) continue;
    missed_steps_.assign(broadcast_to(steps_.value(), missed_steps_.shape()));
    lags_.assign(lags_.size(), true);
  }
}

const Variables& OptimizerState::slot(std::string_view name) const {
  return std::ranges::find(slots_, name, &Slot::name)->variables;
}

Variables OptimizerState::variables_of(std::size_t index) const {
  Variables variables{parameters_[index]};
  for (const Slot& one : slots_) {
    if (!one.variables.empty()) variables.push_back(one.variables[index]);
  }
  return variables;
}

Variables OptimizerState::variables_in_use() const {
  Variables variables{steps_, missed_steps_};
  for (const Option& option : options_) {
    if (option.variable) variables.push_back(*option.variable);
  }
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (!parameters_[i].requires_grad()) continue;
    for (const Variable& variable : variables_of(i)) variables.push_back(variable);
  }
  return variables;
}

void OptimizerState::note_lagging(const std::vector<std::int64_t>& missed) {
  for (std::size_t i = 0; i < missed.size(); ++i) {
    if (missed[i] == 0 || lags_[i]) continue;
    lags_[i] = true;
    change_form();
  }
}

void OptimizerState::count_step(const Tensors& gradients, const Tensors& conditions) {
  steps_.assign(steps_.value() + 1);
  const Tensor counted = counted_option_.empty()
                             ? Tensor()
                             : nn::value_or_nothing(find_option(counted_option_).variable);
  std::vector<std::int64_t> absent, may_miss;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    absent.push_back(gradients[i].defined() ? 0 : 1);
    may_miss.push_back(absent[i] == 1 || conditions[i].defined() || counted.defined() ? 1 : 0);
  }
  note_lagging(may_miss);
  guard_form();
  if (std::ranges::count(may_miss, 1) == 0) return;

  const DeviceScope scope(steps_.device());
  Tensor missed = Tensor::from(absent, missed_steps_.shape());
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    if (!conditions[i].defined()) continue;
    const Tensor is_own = equal(arange(missed.size()), static_cast<std::int64_t>(i));
    missed = where(is_own & ~conditions[i], 1, missed);
  }
  if (counted.defined()) missed = where(equal(counted, 0), 1, missed);
  missed_steps_.assign(missed_steps_.value() + missed);
}

std::vector<Tensors> OptimizerState::map_counts(
    const Tensors& gradients, const std::function<Tensors(const Tensor&)>& function) {
  guard_form();
  Tensors shared, separate;
  std::vector<Tensors> results(gradients.size());
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    if (!lags_[i]) {
      if (shared.empty()) shared = function(steps_.value());
      results[i] = shared;
      continue;
    }
    if (separate.empty()) separate = function(steps_.value() - missed_steps_.value());
    const auto index = static_cast<std::int64_t>(i);
    for (const Tensor& values : separate) {
      results[i].push_back(reshape(slice(values, 0, index, index + 1), {}));
    }
  }
  return results;
}

nn::StateDict OptimizerState::save() {
  nn::StateDict state = nn::read_state({{"step", steps_}, {kMissedSteps, missed_steps_}});
  for (const Option& option : options_) {
    const auto [number, tensor] = hyperparameter(option.name);
    state.emplace(option.name, tensor.defined() ? tensor : upload(number));
  }
  for (const Slot& one : slots_) {
    for (std::size_t i = 0; i < one.variables.size(); ++i) {
      state.emplace(text("{}.{}", i, one.name), one.variables[i].value());
    }
  }
  return state;
}

/// Removes the options but "lr" from `state`, and gives their checked values. An earlier state
/// holds none, as they could not change: it goes on with those that the optimizer was made with.
std::map<std::string, double> OptimizerState::take_options(nn::StateDict& state) {
  std::map<std::string, double> values;
  const bool holds_options = state.contains(kMissedSteps);
  for (const Option& option : options_) {
    if (option.name == "lr" || (option.name == "initial_lr" && !holds_options)) continue;
    if (!holds_options) {
      values[option.name] = option.range == Range::Flag ? option.number : option.first;
      continue;
    }
    const auto stored = nn::stored_value(state, option.name, {}).item<double>();
    values[option.name] = stands_for(stored, option.number)
                              ? option.number
                              : checked(option.name, stored, option.range);
    state.erase(option.name);
  }
  return values;
}

void OptimizerState::load(nn::StateDict state) {
  std::map<std::string, double> options = take_options(state);
  // A scheduler's own state holds the rate that it starts from.
  if (schedule_start_) options.erase("initial_lr");
  const bool is_earlier = state.try_emplace(kMissedSteps, zeros_like(missed_steps_.value())).second;

  std::vector<Slot> loaded = slots_;
  nn::NamedVariables variables{{"lr", lr_}, {"step", steps_}, {kMissedSteps, missed_steps_}};
  for (Slot& one : loaded) {
    const bool is_stored = one.option.empty() || options.at(one.option) != 0 ||
                           (!is_earlier && state.contains("0." + one.name));
    if (is_stored && one.variables.empty()) one.variables = new_variables(one);
    for (std::size_t i = 0; i < one.variables.size(); ++i) {
      const std::string name = text("{}.{}", i, one.name);
      variables.emplace_back(name, one.variables[i]);
      if (!is_stored) state.try_emplace(name, full_like(one.variables[i].value(), one.initial));
    }
  }
  nn::write_state(variables, state);
  slots_.swap(loaded);
  note_lagging(missed_steps_.value().to_vector<std::int64_t>());
  for (const auto& [name, value] : options) set_option(name, value);
}

}  // namespace winesap::optim
