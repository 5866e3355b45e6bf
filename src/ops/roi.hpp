/// The two halves of `roi_pool`, for a front end that keeps the places for a backward op.
#pragma once

#include "winesap/ops/ordering.hpp"

namespace winesap {

/// The result, and the int32 place of each of its elements in its plane of `input`, or -1.
TopK roi_pool_with_places(const Tensor& input, const Tensor& rois, const Shape& size,
                          double spatial_scale);
/// The elements at such places, and 0 for -1.
Tensor roi_elements(const Tensor& input, const Tensor& rois, const Tensor& places);

}  // namespace winesap
