#include "ops/composites/sort.hpp"

#include "graph/sizes.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Keys with their first positions, which break ties.
struct Ranked {
  Tensor keys;
  Tensor positions;

  Tensor precedes(const Ranked& other, bool descending) const {
    const Tensor& first = descending ? other.keys : keys;
    const Tensor& second = descending ? keys : other.keys;
    return sorts_before(first, second) |
           (~sorts_before(second, first) & (positions < other.positions));
  }
};

/// A bitonic network in which every comparison points the same way. Partners beyond the end would
/// never move, so they are left out, and the length need not be a power of two.
Tensor bitonic_argsort(const Tensor& lines, bool descending) {
  const std::int64_t length = lines.dim(1);
  const Tensor own = reshape(positions_along(lines, 1, DType::Int64), {length});
  Ranked items{lines, broadcast_to(own, lines.shape())};
  const auto exchange = [&](std::int64_t mask) {
    const Tensor partner = where((own ^ mask) < length, own ^ mask, own);
    const Ranked other{take_unchecked(items.keys, partner, 1),
                       take_unchecked(items.positions, partner, 1)};
    const Tensor swaps = items.precedes(other, descending) ^ (own < partner);
    items = {where(swaps, other.keys, items.keys), where(swaps, other.positions, items.positions)};
  };
  for (std::int64_t half = 1; half < length; half *= 2) {
    exchange(2 * half - 1);
    for (std::int64_t distance = half / 2; distance > 0; distance /= 2) exchange(distance);
  }
  return items.positions;
}

}  // namespace

Tensor sorts_before(const Tensor& a, const Tensor& b) {
  return is_floating(a.dtype()) ? (a < b) | (isnan(b) & ~isnan(a)) : a < b;
}

std::vector<Composite::Field> Sort::fields() const {
  return {{"count", count}, {"descending", Size(descending ? 1 : 0)}};
}

TensorTypes Sort::output_types(const Tensors& inputs) const {
  const Shape shape{inputs[0].shape()[0], count};
  return {{shape, inputs[0].dtype()}, {shape, DType::Int64}};
}

Tensors Sort::decompose(const Tensors& inputs) const {
  return outputs_from(inputs[0], slice(bitonic_argsort(inputs[0], descending), 1, 0, count));
}

Tensors Sort::outputs_from(const Tensor& lines, const Tensor& positions) {
  return {make_tensor({Op::Gather, {lines, positions}, Axes{1}}), astype(positions, DType::Int64)};
}

// A scatter lands its updates in order, which on a GPU takes time for each of them. So many
// gradients are gathered instead, by the inverse of the sorting permutation.
Tensors Sort::vjp(const VjpArguments& call) const {
  constexpr std::int64_t kMostScattered = 1024;
  const Tensor& lines = call.inputs[0];
  const Tensor& gradient = call.cotangents[0];
  if (!gradient.defined()) return {Tensor()};
  if (count.estimate() <= kMostScattered)
    return {make_tensor({Op::ScatterAdd, {zeros_like(lines), call.outputs[1], gradient}, Axes{1}})};
  if (is_same(count, lines.shape()[1]))
    return {take_along_axis_unchecked(gradient, argsort(call.outputs[1]), 1)};
  const Tensor ranks = argsort(argsort(lines, 1, descending));
  const Tensor last = size_as_tensor(count - 1, DType::Int64, lines.device());
  return {where(ranks <= last, take_along_axis_unchecked(gradient, minimum(ranks, last), 1), 0)};
}

}  // namespace winesap
