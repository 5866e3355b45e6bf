/// Resizing along one axis by a filter that may be wider than the elements are apart.
#pragma once

#include "winesap/ops/vision.hpp"

namespace winesap {

/// Output `i` lies at `(i + 1/2) * numerator / denominator`, from the start of the first element.
/// `x` is floating. Each output reads only the elements under its filter.
Tensor filter_antialiased(const Tensor& x, int axis, Size outputs, Size numerator, Size denominator,
                          ResizeFilter filter);

/// JAX's function of this name, along one axis of a floating `x`. `scale` and `shift` are scalars,
/// so the filter may have any width, and it is one matmul. An output beyond the input is zero.
Tensor scale_and_translate(const Tensor& x, int axis, Size outputs, const Tensor& scale,
                           const Tensor& shift, ResizeFilter filter, bool antialias);

}  // namespace winesap
