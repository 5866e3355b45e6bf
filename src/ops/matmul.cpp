#include "graph/shape.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Shape leading_axes(const Tensor& matrices) {
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

/// The primitive takes floats only, so integers are multiplied and summed elementwise.
Tensor multiply_batches(const Tensor& a, const Tensor& b) {
  if (is_floating(a.dtype())) return make_tensor({Op::Matmul, {a, b}});
  return astype(sum(expand_dims(a, 3) * expand_dims(b, 1), {2}), a.dtype());
}

Tensor multiply_matrices(const Tensor& a, const Tensor& b) {
  const Shape batch = broadcast_for("matmul", leading_axes(a), leading_axes(b));
  const Size count = element_count(batch);
  const Size rows = a.length(-2);
  const Size inner = a.length(-1);
  const Size columns = b.length(-1);
  const Shape shape = joined(batch, {rows, columns});
  // One tall matmul is faster than many, and its gradient needs no sum over the batch.
  if (is_same(element_count(leading_axes(b)), 1)) {
    return reshape(
        multiply_batches(reshape(a, {1, count * rows, inner}), reshape(b, {1, inner, columns})),
        shape);
  }
  const auto batched = [&](const Tensor& x) {
    return reshape(broadcast_to(x, joined(batch, {x.length(-2), x.length(-1)})),
                   {count, x.length(-2), x.length(-1)});
  };
  return reshape(multiply_batches(batched(a), batched(b)), shape);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) {
    throw ShapeError(text("matmul: {} @ {} has an operand with no axes; use multiply",
                          to_string(a.shape()), to_string(b.shape())));
  }
  Tensor left = autocast_narrow(a.ndim() == 1 ? expand_dims(a, 0) : a);
  Tensor right = autocast_narrow(b.ndim() == 1 ? expand_dims(b, 1) : b);
  const DType dtype = promote_types(left.dtype(), right.dtype());
  left = astype(left, dtype);
  right = astype(right, dtype);
  if (left.length(-1) != right.length(-2)) {
    throw ShapeError(text("matmul: inner sizes differ in {} @ {}; is a transpose missing?",
                          to_string(a.shape()), to_string(b.shape())));
  }
  Tensor product = multiply_matrices(left, right);
  if (a.ndim() == 1) product = squeeze(product, -2);
  return b.ndim() == 1 ? squeeze(product, -1) : product;
}

}  // namespace winesap
