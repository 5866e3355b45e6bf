/// Matmul and convolution. A convolution and its two gradients are each other's derivatives.
#include <array>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Shape multiplied(const Operation& operation) {
  return with_length(first_shape(operation), 2, operation.inputs[1].length(2));
}

Shape convolved(const Operation& operation) {
  const auto& convolution = operation.get<Convolution>();
  const Shape& weight = operation.inputs[1].shape();
  Shape shape = first_shape(operation);
  for (std::size_t axis = 0; axis < convolution.strides.size(); ++axis) {
    shape[axis + 1] = window_count(shape[axis + 1] + 2 * convolution.padding[axis], weight[axis],
                                   convolution.strides[axis], convolution.dilations[axis]);
  }
  shape.back() = weight.back();
  return shape;
}

/// Whether `matrices` is a transposed view, as a linear layer's weight is.
bool is_transposed(const Tensor& matrices) {
  const Node* node = &node_of(matrices);
  while (node->op == Op::Reshape && !node->inputs.empty()) node = &node_of(node->inputs[0]);
  return node->op == Op::Permute && node->get<Axes>().back() + 1 != std::ssize(node->shape);
}

// The product is formed in the layout of the memory behind the input, where it will be used.
Tensor matmul_gradient(const Backward& b) {
  const Tensor left = b.which == 0 ? b.grad : matrix_transpose(b.input(0));
  const Tensor right = b.which == 0 ? matrix_transpose(b.input(1)) : b.grad;
  if (!is_transposed(b.input(b.which))) return matmul(left, right);
  return matrix_transpose(matmul(matrix_transpose(right), matrix_transpose(left)));
}

Tensor sibling(const Backward& b, Op op, const Tensor& first, const Tensor& second) {
  return make_tensor({op, {first, second}, b.node.attributes, b.input(b.which).shape()});
}

constexpr std::array kProducts{
    Primitive{Op::Matmul, "matmul", multiplied, floating_only, Fusion::Matmul, matmul_gradient},
    Primitive{Op::Conv, "conv", convolved, floating_only, Fusion::Expanded,
              [](const Backward& b) {
                return b.which == 0 ? sibling(b, Op::ConvInputGradient, b.grad, b.input(1))
                                    : sibling(b, Op::ConvWeightGradient, b.input(0), b.grad);
              }},
    Primitive{Op::ConvInputGradient, "conv_input_gradient", given_shape, floating_only,
              Fusion::Expanded,
              [](const Backward& b) {
                return b.which == 0 ? sibling(b, Op::Conv, b.grad, b.input(1))
                                    : sibling(b, Op::ConvWeightGradient, b.grad, b.input(0));
              }},
    Primitive{Op::ConvWeightGradient, "conv_weight_gradient", given_shape, floating_only,
              Fusion::Expanded,
              [](const Backward& b) {
                return b.which == 0 ? sibling(b, Op::ConvInputGradient, b.input(1), b.grad)
                                    : sibling(b, Op::Conv, b.input(0), b.grad);
              }},
};

}  // namespace

std::span<const Primitive> product_primitives() { return kProducts; }

}  // namespace winesap
