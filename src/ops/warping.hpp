/// Reads images at places that need not be whole numbers.
#pragma once

#include "ops/composites/taps.hpp"

namespace winesap {

/// SciPy's function of this name, for `images` [batch, space..., channels]. `places` has floats
/// that broadcast to [batch, points] for each spatial axis. Gives [batch, points, channels], as
/// floats of at least 32 bits if `mode` blends. `fill` is a scalar, and 0 if it is undefined.
Tensor map_coordinates(const Tensor& images, const Tensors& places, Interpolation mode,
                       Boundary boundary, const Tensor& fill = {});

}  // namespace winesap
