/// Loads 16-bit floats as they are, two to a word, for matrix tiles. Widening and narrowing each
/// element would take several times as long as multiplying it.
#pragma once

#include "gpu/kernels/accesses.hpp"
#include "gpu/kernels/frame.hpp"

namespace winesap::gpu::kernels {

class PackedLoad {
 public:
  /// Starts the load, which must have no operand, at all the points.
  PackedLoad(const compiler::Expression& load, const Frame& frame, const Points& points);

  /// The elements at two points, the first in the low half. They are 0 beyond the K axis.
  Value word(std::size_t low_point, std::size_t high_point) const;

 private:
  struct Half {
    Value word;
    bool is_high = false;
    Value is_kept;
  };

  std::vector<Half> halves_;
};

}  // namespace winesap::gpu::kernels
