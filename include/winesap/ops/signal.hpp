/// Fourier transforms and sliding windows.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// Complex numbers, as two floating tensors of one shape.
struct ComplexPair {
  Tensor real;
  Tensor imag;
};

/// The discrete Fourier transform along the last axis, in O(n log n) for any length n.
ComplexPair fft(const ComplexPair& x);
/// The inverse of `fft`, which divides by n.
ComplexPair ifft(const ComplexPair& x);

/// A view in which `axis` becomes two: result[w, k] = x[w * stride + k * dilation], for k < size.
Tensor sliding_windows(const Tensor& x, int axis, Size size, Size stride = 1,
                       std::int64_t dilation = 1);
/// The transpose of `sliding_windows`: `axis` and the next become one axis of `length` elements,
/// with sums where the windows overlap.
Tensor overlap_add(const Tensor& x, int axis, Size length, Size stride = 1,
                   std::int64_t dilation = 1);

}  // namespace winesap
