/// Non-maximum suppression, a block of boxes at a time. The device compares boxes, and the host
/// makes the choices, which depend on each other, from a bit for each pair within the block.
#include <algorithm>
#include <cmath>

#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/ops/vision.hpp"

namespace winesap {
namespace {

/// Its bits take 512 KiB.
constexpr std::int64_t kBoxesInBlock = 2048;
constexpr int kBoxesInWord = 32;

/// The largest number of `dtype` that is not above `threshold`, so that both compare alike.
double rounded_down(double threshold, DType dtype) {
  if (dtype == DType::Float64) return threshold;
  const auto nearest = static_cast<float>(threshold);
  return nearest > threshold ? std::nextafter(nearest, -HUGE_VALF) : nearest;
}

/// For each pair of boxes that broadcast. A box with a NaN, or two with no area, overlap nothing.
Tensor boxes_overlap(const Tensor& first, const Tensor& second, double threshold) {
  const auto edge = [](const Tensor& boxes, int number) {
    return squeeze(slice(boxes, -1, number, number + 1), -1);
  };
  const auto area = [&](const Tensor& boxes) {
    return (edge(boxes, 2) - edge(boxes, 0)) * (edge(boxes, 3) - edge(boxes, 1));
  };
  const auto shared = [&](int axis) {
    return maximum(minimum(edge(first, axis + 2), edge(second, axis + 2)) -
                       maximum(edge(first, axis), edge(second, axis)),
                   0);
  };
  const Tensor intersection = shared(0) * shared(1);
  return intersection / (area(first) + area(second) - intersection) >
         rounded_down(threshold, first.dtype());
}

/// Rows of bits, with one for each box of `block`: a row for what each of those boxes overlaps,
/// and a row for what any of `kept` does.
Tensors overlap_bits(const Tensor& block, const Tensor& kept, double threshold) {
  const Shape words{block.length(0) / kBoxesInWord, kBoxesInWord};
  const auto packed = [](const Tensor& flags) {
    return sum(
        bitwise_left_shift(astype(flags, DType::UInt32), arange(kBoxesInWord, DType::UInt32)),
        {-1});
  };
  const Tensor pairs = boxes_overlap(reshape(block, {block.length(0), 1, 1, 4}),
                                     reshape(block, {words[0], words[1], 4}), threshold);
  if (!kept.defined()) return {packed(pairs)};
  const Tensor beaten = any(boxes_overlap(kept, expand_dims(block, 1), threshold), {1});
  return {packed(pairs), packed(reshape(beaten, words))};
}

/// Adds to `kept` the survivors among the `count` of the sorted `boxes` from `start` on.
void suppress_in_block(const Tensor& boxes, std::int64_t start, std::int64_t count,
                       double threshold, std::vector<std::int64_t>& kept) {
  const std::int64_t words = divide_up(count, std::int64_t{kBoxesInWord});
  const Tensor block =
      pad(slice(boxes, 0, start, start + count), {{0, words * kBoxesInWord - count}, {0, 0}});
  const Tensors bits = overlap_bits(
      block, kept.empty() ? Tensor() : take_unchecked(boxes, Tensor::from(kept), 0), threshold);
  evaluate(bits);
  const std::vector<std::uint32_t> rows = bits[0].to_vector<std::uint32_t>();
  std::vector<std::uint32_t> suppressed =
      kept.empty() ? std::vector<std::uint32_t>(words) : bits[1].to_vector<std::uint32_t>();
  for (std::int64_t box = 0; box < count; ++box) {
    if (((suppressed[box / kBoxesInWord] >> (box % kBoxesInWord)) & 1U) != 0) continue;
    kept.push_back(start + box);
    for (std::int64_t word = box / kBoxesInWord; word < words; ++word) {
      suppressed[word] |= rows[box * words + word];
    }
  }
}

}  // namespace

Tensor nms(const Tensor& boxes, const Tensor& scores, double iou_threshold) {
  if (boxes.ndim() != 2 || boxes.length(1) != 4 || scores.shape() != Shape{boxes.length(0)}) {
    throw ShapeError(text("nms: the boxes {} and the scores {} must be [count, 4] and [count]",
                          to_string(boxes.shape()), to_string(scores.shape())));
  }
  if (node_of(boxes).traced || node_of(scores).traced) {
    throw UsageError(
        "nms: the number of boxes that are kept depends on the data, which compile does not have; "
        "return the boxes and the scores, and call nms outside");
  }
  const DeviceScope scope(boxes.device());
  const Tensor order = argsort(scores, 0, true);
  const std::int64_t count = boxes.dim(0);
  if (count == 0) return zeros_like(order);
  const Tensor sorted = take_unchecked(as_wide_floating(stop_gradient(boxes)), order, 0);
  std::vector<std::int64_t> kept;
  for (std::int64_t start = 0; start < count; start += kBoxesInBlock) {
    suppress_in_block(sorted, start, std::min(kBoxesInBlock, count - start), iou_threshold, kept);
  }
  return take_unchecked(order, Tensor::from(kept), 0);
}

}  // namespace winesap
