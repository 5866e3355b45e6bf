/// Sums anew, by a matmul's `Fallback`, the results that are not finite.
#pragma once

#include "gpu/kernels/evaluation.hpp"

namespace winesap::gpu::kernels {

/// `sums`, one for each of `points`, if all are finite. Otherwise the fallback's sums.
Values with_fallback(const compiler::Group& matmul, const Frame& frame, const Points& points,
                     const Values& sums);

}  // namespace winesap::gpu::kernels
