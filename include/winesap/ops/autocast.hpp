/// Mixed precision: products in a 16-bit type, from weights that stay float32.
#pragma once

#include "winesap/dtype.hpp"

namespace winesap {

/// While one lives, the matmuls and convolutions that this thread makes convert their operands to
/// `dtype`, and losses convert theirs to float32. Other ops follow the dtypes of their inputs, and
/// float64 is left alone. Gradients come back in the dtype of each weight.
class AutocastScope {
 public:
  /// Takes bfloat16, float16, or float32, which turns the conversions off.
  explicit AutocastScope(DType dtype);
  ~AutocastScope();
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;

 private:
  DType previous_;
};

/// The dtype of the innermost AutocastScope of this thread, or else float32.
DType autocast_dtype();

}  // namespace winesap
