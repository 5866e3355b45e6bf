/// Cuts a long sum with few results into parts that run side by side, and a short sum of the parts.
/// Both stages are ordinary groups, so back ends need no atomics and results repeat bit for bit.
#include "compiler/passes.hpp"
#include "graph/primitive.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "platform/arithmetic.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// Turns `axis` into the two axes [parts, length of a part], in a type wide enough for sums.
Tensor cut(const Tensor& x, int axis, std::int64_t parts, Scalar filling) {
  const std::int64_t length = round_up(divide_up(x.dim(axis), parts), Target::kPartMultiple);
  Shape shape = with_length(x.shape(), axis, divide_up(x.dim(axis), length));
  Padding widths(x.ndim());
  widths[axis].second = shape[axis] * length - x.dim(axis);
  shape.insert(shape.begin() + axis + 1, length);
  return astype(reshape(pad(x, widths, filling), shape), compute_type(x.dtype()));
}

Tensor split_product(const Operation& product, const Target& target) {
  const Tensor& a = product.inputs[0];
  const Tensor& b = product.inputs[1];
  const std::int64_t parts =
      target.product_parts({a.dim(0), a.dim(1), b.dim(2), a.dim(2), a.dtype()});
  if (parts <= 1) return make_tensor(product);
  const Tensor partial = matmul(moveaxis(cut(a, 2, parts, 0), 2, 1), cut(b, 1, parts, 0));
  return astype(sum(partial, {1}), product.dtype);
}

Tensor split_reduction(const Operation& reduction, const Target& target) {
  const Tensor& x = reduction.inputs[0];
  const std::int64_t rows = element_count(reduction.shape);
  const std::int64_t parts = target.reduction_parts(rows, x.size() / rows);
  if (parts <= 1) return make_tensor(reduction);
  const auto& axes = reduction.get<Axes>();
  const Tensor table =
      reshape(permute_dims(x, joined(axes, other_axes(axes, x.ndim()))), {-1, rows});
  const Tensor pieces =
      cut(table, 0, parts, reduction_identity(combiner_of(reduction.op), x.dtype()));
  const Tensor partial = make_tensor({reduction.op, {pieces}, Axes{1}});
  const Tensor total = make_tensor({reduction.op, {partial}, Axes{0}});
  return astype(reshape(total, reduction.shape), reduction.dtype);
}

}  // namespace

Tensors split_sums(const Tensors& outputs, const Target& target) {
  return rewrite(outputs, [&](Operation operation, Device device) {
    const Fusion fusion = fusion_of(operation);
    if (fusion == Fusion::Product && target.product_parts) return split_product(operation, target);
    if (fusion == Fusion::Reduce && target.reduction_parts) {
      return split_reduction(operation, target);
    }
    return make_tensor(std::move(operation), device);
  });
}

}  // namespace winesap::compiler
