/// What a back end tells the compiler about the groups that it runs well.
#pragma once

#include <cstdint>
#include <functional>

#include "winesap/dtype.hpp"

namespace winesap::compiler {

struct ProductSize {
  std::int64_t batches = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t inner = 1;
  /// Of the operands.
  DType dtype = DType::Float32;
};

struct Target {
  /// The length of a part is rounded up to a multiple of this.
  static constexpr std::int64_t kPartMultiple = 32;

  /// Into how many parts to cut a product's inner axis. The parts become batches, and a reduction
  /// sums them. Unset, or 1, leaves the product whole.
  std::function<std::int64_t(const ProductSize&)> product_parts;
  /// Likewise for the columns of a reduction, given its rows and columns.
  std::function<std::int64_t(std::int64_t, std::int64_t)> reduction_parts;

  /// Whether a convolution's image is stored with its padding, so that its loads need no mask.
  bool stores_padded_images = false;
  /// Whether a convolution's weights are stored in the order in which the product reads them.
  bool stores_arranged_weights = false;
  /// Whether light arithmetic may be repeated in a product's loads. If not, operands are views.
  bool computes_in_operands = true;
};

}  // namespace winesap::compiler
