/// Rewrites the compound primitives in terms of views, matmuls and reductions.
#include "compiler/lower/convolutions.hpp"
#include "compiler/lower/sparse_scatter.hpp"
#include "compiler/passes.hpp"
#include "graph/scalar.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

Tensor expand_fold(const Operation& fold) {
  const auto& window = fold.get<Window>();
  Shape shape = fold.shape;
  shape.insert(shape.begin() + window.axis + 1, fold_terms(window));
  return sum(make_tensor({Op::Spread, fold.inputs, window, shape}), {window.axis + 1});
}

/// A scatter adds in memory, so a table of 16-bit floats would be rounded after each update.
Tensor expand_scatter_add(Operation scatter, const Target& target) {
  const DType dtype = scatter.dtype;
  const DType wide = dtype == DType::Bool ? DType::Int32 : compute_type(dtype);
  Tensor& base = scatter.inputs[0];
  base = is_constant(base, 0) ? make_constant(0, base.shape(), wide, base.device())
                              : astype(base, wide);
  scatter.inputs[2] = astype(scatter.inputs[2], wide);
  const Tensor sparse = expand_sparse_scatter(scatter, target.costs);
  return astype(sparse.defined() ? sparse : make_tensor(std::move(scatter)), dtype);
}

}  // namespace

Tensors expand(const Tensors& outputs, const Target& target) {
  return rewrite(outputs, [&](const Tensor& tensor) {
    const Operation& operation = node_of(tensor);
    switch (operation.op) {
      case Op::Matmul: return multiply_matrices(operation.inputs[0], operation.inputs[1]);
      case Op::QuickDivide:
        return target.has_quick_divide ? tensor : make_tensor({Op::Divide, operation.inputs});
      case Op::Fold: return expand_fold(operation);
      case Op::ReduceSum: {
        const Tensor picked = sum_of_one_hot(operation, target.costs);
        return picked.defined() ? picked : tensor;
      }
      case Op::ScatterAdd: return expand_scatter_add(operation, target);
      case Op::Conv:
      case Op::ConvInputGradient:
      case Op::ConvWeightGradient: return expand_convolution({operation, target});
      default: return tensor;
    }
  });
}

}  // namespace winesap::compiler
