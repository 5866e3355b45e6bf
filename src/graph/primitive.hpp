/// The table of primitives. Each is declared once: shape rule, dtype rule, fusion class,
/// derivative.
#pragma once

#include <span>

#include "graph/node.hpp"

namespace winesap {

enum class Fusion : std::uint8_t {
  Source,       ///< Has no inputs.
  Elementwise,  ///< Computed wherever its value is wanted.
  View,         ///< Becomes index arithmetic.
  Gather,       ///< Like Elementwise, but its first input must be in memory.
  Copy,         ///< From here on: anchors, which each start a fused group.
  Reduce,
  Matmul,
  Scatter,
  Native,
  Expanded,  ///< Rewritten into other primitives before fusion.
  Check,     ///< The same, by `lower_checks`.
};

/// What a derivative rule sees.
struct Backward {
  const Node& node;
  const Tensor& output;
  /// The gradient of the output.
  const Tensor& grad;
  /// The input whose gradient is asked for. It is always floating.
  std::size_t which;

  const Tensor& input(std::size_t number = 0) const { return node.inputs[number]; }
};

struct Primitive {
  Op op;
  std::string_view name;
  /// These two throw ShapeError and TypeError.
  Shape (*shape)(const Operation&);
  DType (*dtype)(const Operation&);
  Fusion fusion;
  /// Unset where no gradient flows.
  Tensor (*vjp)(const Backward&) = nullptr;
  /// Set on a step function. No gradient flows, yet its input counts as used, and gets zeros.
  bool is_piecewise_constant = false;
};

/// The inputs to which the gradient of a node goes on.
std::span<const Tensor> gradient_inputs(const Node& node);

const Primitive& primitive_of(Op op);
inline Fusion fusion_of(const Operation& operation) { return primitive_of(operation.op).fusion; }

/// The families, one to a file.
std::span<const Primitive> elementwise_primitives();
std::span<const Primitive> view_primitives();
std::span<const Primitive> reduction_primitives();
std::span<const Primitive> product_primitives();
std::span<const Primitive> indexing_primitives();
std::span<const Primitive> kernel_primitives();
std::span<const Primitive> check_primitives();

/// Rules that several families share.
Shape given_shape(const Operation& operation);
Shape first_shape(const Operation& operation);
DType given_dtype(const Operation& operation);
DType first_dtype(const Operation& operation);
DType floating_only(const Operation& operation);
[[noreturn]] void refuse_dtype(const Operation& operation, DType dtype, std::string_view wanted);

}  // namespace winesap
