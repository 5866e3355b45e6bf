#include "nn/state.hpp"

#include <cmath>

#include "graph/guards.hpp"
#include "graph/scopes.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops/creation.hpp"
#include "winesap/ops/elementwise.hpp"
#include "winesap/random.hpp"

namespace winesap::nn {
namespace {

Tensor converted(const Tensor& value, DType dtype, Device device) {
  const Node& node = node_of(value);
  if (node.op == Op::Constant && !node.buffer) {
    return make_constant(node.get<Scalar>(), node.shape, dtype, device);
  }
  // Only one of the two devices may have float64.
  const bool widens = size_bytes(dtype) > size_bytes(value.dtype());
  return widens ? astype(value.to(device), dtype) : astype(value, dtype).to(device);
}

}  // namespace

StateDict read_state(const NamedVariables& variables) {
  StateDict state;
  for (const auto& [name, variable] : variables) state.emplace(name, variable.value());
  return state;
}

const Tensor& stored_value(const StateDict& state, const std::string& name, const Shape& shape) {
  const auto found = state.find(name);
  if (found == state.end()) {
    throw UsageError(
        text("load_state_dict: \"{}\" is missing; is this another model's or another optimizer's?",
             name));
  }
  if (found->second.shape() != shape) {
    throw ShapeError(text("load_state_dict: \"{}\" has shape {}, and {} is needed", name,
                          to_string(found->second.shape()), to_string(shape)));
  }
  return found->second;
}

void write_state(const NamedVariables& variables, const StateDict& state) {
  StateDict unused = state;
  Tensors values;
  for (const auto& [name, variable] : variables) {
    const Tensor& stored = stored_value(state, name, variable.shape());
    values.push_back(converted(stored, variable.dtype(), variable.device()));
    unused.erase(name);
  }
  if (!unused.empty()) {
    throw UsageError(text(
        "load_state_dict: nothing is named \"{}\"; is this another model's or another optimizer's?",
        unused.begin()->first));
  }
  for (std::size_t i = 0; i < values.size(); ++i) variables[i].second.assign(values[i]);
}

void assign_converted(const Variable& variable, const Tensor& value) {
  variable.assign(astype(value, variable.dtype()));
}

void move_variable(const Variable& variable, DType dtype, Device device) {
  const std::scoped_lock lock(graph_mutex());
  if (variable.dtype() == dtype && variable.device() == device) return;
  if (TransformScope::innermost() != nullptr) {
    throw UsageError("to: a variable cannot move inside compile, grad or cond; move it beforehand");
  }
  // Every value is made before any is replaced, so a failure leaves them all together.
  std::vector<std::pair<std::shared_ptr<VariableState>, Tensor>> moves{
      {VariableAccess::pointer(variable), converted(variable.value(), dtype, device)}};
  const DType wide = promote_types(dtype, DType::Float32);
  for (std::size_t next = 0; next < moves.size(); ++next) {
    const std::shared_ptr<VariableState> leader = moves[next].first;
    for (const std::weak_ptr<VariableState>& weak : leader->followers) {
      const std::shared_ptr<VariableState> state = weak.lock();
      if (!state) continue;
      moves.emplace_back(
          state, converted(state->value, is_floating(state->dtype) ? wide : state->dtype, device));
    }
  }
  for (auto& [state, value] : moves) {
    state->dtype = value.dtype();
    state->device = device;
    state->value = std::move(value);
    ++state->revision;
  }
  note_change();
}

void follow(const Variable& follower, const Variable& leader) {
  const std::scoped_lock lock(graph_mutex());
  auto& followers = VariableAccess::state(leader).followers;
  std::erase_if(followers, [](const auto& weak) { return weak.expired(); });
  followers.emplace_back(VariableAccess::pointer(follower));
}

Variable new_follower(const Variable& parameter, double initial) {
  const DeviceScope scope(parameter.device());
  Variable follower(
      full(parameter.shape(), initial, promote_types(parameter.dtype(), DType::Float32)));
  follow(follower, parameter);
  return follower;
}

Tensor upload_zeros(const Shape& shape, DType dtype, Device device) {
  std::size_t total_bytes = size_bytes(dtype);
  for (const std::int64_t length : shape) total_bytes *= static_cast<std::size_t>(length);
  const DeviceScope scope(device);
  return Tensor::from_bytes(std::vector<std::byte>(total_bytes), shape, dtype);
}

Tensor upload_reals(const std::vector<double>& values, const Shape& shape, DType beside,
                    Device device) {
  const DeviceScope scope(device);
  if (beside == DType::Float64) return Tensor::from(values, shape);
  return Tensor::from(std::vector<float>(values.begin(), values.end()), shape);
}

Variable draw_parameter(const Shape& shape, const Shape& weight_shape) {
  double fan_in = 1;
  for (std::size_t axis = 1; axis < weight_shape.size(); ++axis) {
    fan_in *= static_cast<double>(weight_shape[axis]);
  }
  if (fan_in == 0) return Variable(zeros(shape));
  const double bound = 1 / std::sqrt(fan_in);
  return Variable(random::uniform(shape, -bound, bound));
}

Variable draw_weight(const Shape& shape) { return draw_parameter(shape, shape); }

Tensor value_or_nothing(const std::optional<Variable>& variable) {
  return variable ? variable->value() : Tensor();
}

}  // namespace winesap::nn
