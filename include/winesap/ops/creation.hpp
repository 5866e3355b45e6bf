/// New tensors, on the default device.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

Tensor full(Shape shape, Scalar value, DType dtype = DType::Float32);
Tensor zeros(Shape shape, DType dtype = DType::Float32);
Tensor ones(Shape shape, DType dtype = DType::Float32);

/// These take the shape, the dtype and the device of `x`.
Tensor full_like(const Tensor& x, Scalar value);
Tensor zeros_like(const Tensor& x);
Tensor ones_like(const Tensor& x);

/// 0, 1, ..., count - 1.
Tensor arange(Size count, DType dtype = DType::Int32);

}  // namespace winesap
