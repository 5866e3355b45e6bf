#include "nn/state.hpp"

#include <cmath>

#include "platform/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops/creation.hpp"
#include "winesap/ops/elementwise.hpp"
#include "winesap/random.hpp"

namespace winesap::nn {

StateDict read_state(const NamedVariables& variables) {
  StateDict state;
  for (const auto& [name, variable] : variables) state.emplace(name, variable.value());
  return state;
}

void write_state(const NamedVariables& variables, const StateDict& state) {
  StateDict unused = state;
  Tensors values;
  for (const auto& [name, variable] : variables) {
    const auto found = state.find(name);
    if (found == state.end()) {
      throw UsageError(
          text("load_state_dict: \"{}\" is missing; is this another model's state?", name));
    }
    if (found->second.shape() != variable.shape()) {
      throw ShapeError(text("load_state_dict: \"{}\" has shape {}, and {} is needed", name,
                            to_string(found->second.shape()), to_string(variable.shape())));
    }
    values.push_back(astype(found->second, variable.dtype()).to(variable.device()));
    unused.erase(name);
  }
  if (!unused.empty()) {
    throw UsageError(
        text("load_state_dict: nothing is named \"{}\"; is this another model's state?",
             unused.begin()->first));
  }
  for (std::size_t i = 0; i < values.size(); ++i) variables[i].second.assign(values[i]);
}

void assign_converted(const Variable& variable, const Tensor& value) {
  variable.assign(astype(value, variable.dtype()));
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
