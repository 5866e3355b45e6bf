#include "ops/composites/attention_dropout.hpp"

#include <cmath>

#include "graph/node.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {

std::uint32_t AttentionDropout::threshold() const {
  return static_cast<std::uint32_t>(std::lround(std::ldexp(1 - rate, kScoreBits)));
}

Tensor AttentionDropout::kept(const Tensor& seed, const Tensor& stream, const Tensor& rows,
                              Size keys, Size all_keys) const {
  const Shape shape = with_length(rows.shape(), rows.ndim() - 1, keys);
  const Tensor key = positions_along(broadcast_to(rows, shape), rows.ndim() - 1, DType::UInt64);
  const Size row_words = divide_up(all_keys, Size(kCounterKeys)) * (kCounterKeys / 2);
  const Tensor positions =
      rows * size_as_tensor(row_words, DType::UInt64, rows.device()) + bitwise_right_shift(key, 1);
  const Tensor words = make_tensor(
      {Op::RandomBits, {broadcast_to(seed, shape), broadcast_to(stream, shape), positions}});
  const Tensor shift = bitwise_and(astype(key, DType::UInt32), 1) * kScoreBits;
  return bitwise_and(bitwise_right_shift(words, shift), (1U << kScoreBits) - 1) < threshold();
}

}  // namespace winesap
