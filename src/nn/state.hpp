/// What modules, optimizers and the training loop all do with variables.
#pragma once

#include "winesap/nn/module.hpp"

namespace winesap::nn {

StateDict read_state(const NamedVariables& variables);
/// Checks every name and shape before it assigns anything.
void write_state(const NamedVariables& variables, const StateDict& state);

/// Assigns `value` in the variable's own dtype, which wider scalars in an update may have promoted.
void assign_converted(const Variable& variable, const Tensor& value);

/// Zeros for a small variable. Unlike `zeros`, an upload needs no kernel to be compiled.
Tensor upload_zeros(const Shape& shape, DType dtype, Device device);

}  // namespace winesap::nn
