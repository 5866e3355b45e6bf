/// What modules, optimizers and the training loop all do with variables.
#pragma once

#include <optional>

#include "winesap/nn/module.hpp"

namespace winesap::nn {

StateDict read_state(const NamedVariables& variables);
/// Throws unless `state` has a tensor of that name and shape.
const Tensor& stored_value(const StateDict& state, const std::string& name, const Shape& shape);
/// Checks every name and shape before it assigns anything.
void write_state(const NamedVariables& variables, const StateDict& state);

/// Assigns `value` in the variable's own dtype, which wider scalars in an update may have promoted.
void assign_converted(const Variable& variable, const Tensor& value);

/// Gives a variable another dtype or device, under every name that it has. Its followers go along.
void move_variable(const Variable& variable, DType dtype, Device device);
/// When `leader` moves, `follower` goes to its device, and takes its width if that is floating.
/// That width is at least float32, as squared gradients vanish in 16 bits.
void follow(const Variable& follower, const Variable& leader);
/// A follower of `parameter` with its shape. It takes no memory until it is evaluated.
Variable new_follower(const Variable& parameter, double initial);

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
