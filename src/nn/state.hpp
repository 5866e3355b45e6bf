/// What modules, optimizers and the training loop all do with variables.
#pragma once

#include <optional>

#include "winesap/nn/module.hpp"

namespace winesap::nn {

StateDict read_state(const NamedVariables& variables);
/// Checks every name and shape before it assigns anything.
void write_state(const NamedVariables& variables, const StateDict& state);

/// Assigns `value` in the variable's own dtype, which wider scalars in an update may have promoted.
void assign_converted(const Variable& variable, const Tensor& value);

/// Zeros for a small variable. Unlike `zeros`, an upload needs no kernel to be compiled.
Tensor upload_zeros(const Shape& shape, DType dtype, Device device);
/// As float64 if they will be used beside that dtype, and else as float32.
Tensor upload_reals(const std::vector<double>& values, const Shape& shape, DType beside,
                    Device device);

/// A parameter of the layer whose weight has `weight_shape`: uniform within 1 / sqrt(fan in).
Variable draw_parameter(const Shape& shape, const Shape& weight_shape);
Variable draw_weight(const Shape& shape);

Tensor value_or_nothing(const std::optional<Variable>& variable);

}  // namespace winesap::nn
