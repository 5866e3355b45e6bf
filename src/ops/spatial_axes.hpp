/// What the ops on [batch, channels, space...] share.
#pragma once

#include <string_view>

#include "winesap/tensor.hpp"

namespace winesap {

/// An entry for each spatial axis of `input`, from one or from as many. Throws ShapeError, naming
/// `op` and `what`, for another count, an entry below `least`, or an input with no such axes.
Shape for_spatial_axes(std::string_view op, std::string_view what, const Shape& given,
                       const Tensor& input, std::int64_t least);

}  // namespace winesap
