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

Tensor split_scatter(const Operation& scatter, const Target& target) {
  const int axis = scatter.get<Axes>()[0];
  const Tensor& base = scatter.inputs[0];
  const std::int64_t updates = scatter.inputs[1].dim(axis);
  std::int64_t parts = target.scatter_parts(base.size(), updates);
  while (parts > 1 && updates % parts != 0) --parts;
  if (parts <= 1 || scatter.dtype == DType::Bool) return make_tensor(scatter);
  const auto with_parts = [&](Shape shape) {
    shape.insert(shape.begin() + axis, parts);
    return shape;
  };
  const Shape shares = with_parts(with_length(scatter.inputs[1].shape(), axis, updates / parts));
  const DType wide = compute_type(scatter.dtype);
  const Tensor tables = make_tensor(
      {Op::ScatterAdd,
       {make_constant(0, with_parts(base.shape()), wide, base.device()),
        reshape(scatter.inputs[1], shares), astype(reshape(scatter.inputs[2], shares), wide)},
       Axes{axis + 1}});
  return astype(astype(base, wide) + make_tensor({Op::ReduceSum, {tables}, Axes{axis}}),
                scatter.dtype);
}

}  // namespace

Tensors split_sums(const Tensors& outputs, const Target& target) {
  return rewrite(outputs, [&](Operation operation, Device device) {
    const Fusion fusion = fusion_of(operation);
    if (fusion == Fusion::Product && target.product_parts) return split_product(operation, target);
    if (fusion == Fusion::Reduce && target.reduction_parts) {
      return split_reduction(operation, target);
    }
    if (operation.op == Op::ScatterAdd && target.scatter_parts)
      return split_scatter(operation, target);
    return make_tensor(std::move(operation), device);
  });
}

}  // namespace winesap::compiler
