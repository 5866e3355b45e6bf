#include "graph/primitive.hpp"

#include <array>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

constexpr std::array kSources{
    Primitive{Op::Data, "data", given_shape, given_dtype, Fusion::Source},
    Primitive{Op::Placeholder, "placeholder", given_shape, given_dtype, Fusion::Source},
    Primitive{Op::Constant, "full", given_shape, given_dtype, Fusion::Source},
    Primitive{Op::Iota, "arange", given_shape, given_dtype, Fusion::Source},
};

/// Lowering and the runtime take these out of a graph. The reverse pass knows their derivatives.
constexpr std::array kStructural{
    Primitive{Op::Composite, "composite", given_shape, given_dtype, Fusion::Expanded},
    Primitive{Op::CustomVjp, "custom_vjp", given_shape, given_dtype, Fusion::Expanded},
    Primitive{Op::Cond, "cond", given_shape, given_dtype, Fusion::Expanded},
    Primitive{Op::Loop, "loop", given_shape, given_dtype, Fusion::Expanded},
    Primitive{Op::Output, "output", given_shape, given_dtype, Fusion::Expanded},
    Primitive{Op::Exchange, "exchange", first_shape, first_dtype, Fusion::Expanded},
};

using PrimitiveTable = std::array<const Primitive*, 256>;

PrimitiveTable collect_primitives() {
  PrimitiveTable table{};
  for (const auto family :
       {std::span<const Primitive>(kSources), elementwise_primitives(), view_primitives(),
        reduction_primitives(), product_primitives(), indexing_primitives(), kernel_primitives(),
        check_primitives(), std::span<const Primitive>(kStructural)}) {
    for (const Primitive& primitive : family) {
      table[static_cast<std::size_t>(primitive.op)] = &primitive;
    }
  }
  return table;
}

}  // namespace

const Primitive& primitive_of(Op op) {
  static const PrimitiveTable table = collect_primitives();
  const Primitive* primitive = table[static_cast<std::size_t>(op)];
  if (primitive == nullptr) {
    throw InternalError(text("primitive {} is not in the table", static_cast<int>(op)));
  }
  return *primitive;
}

std::span<const Tensor> gradient_inputs(const Node& node) {
  const std::span<const Tensor> inputs = node.inputs;
  if (node.op == Op::Composite) return inputs;
  if (node.op == Op::CustomVjp) {
    const CustomVjp& custom = *node.get<std::shared_ptr<CustomVjp>>();
    return custom.rule ? inputs.subspan(custom.result_count) : inputs.first(0);
  }
  const bool flows = node.op == Op::Output || primitive_of(node.op).vjp != nullptr;
  return flows && is_floating(node.dtype) ? inputs : inputs.first(0);
}

std::string_view to_string(Op op) { return primitive_of(op).name; }

Shape given_shape(const Operation& operation) { return operation.shape; }
Shape first_shape(const Operation& operation) { return operation.inputs[0].shape(); }
DType given_dtype(const Operation& operation) { return operation.dtype; }
DType first_dtype(const Operation& operation) { return operation.inputs[0].dtype(); }

DType floating_only(const Operation& operation) {
  const DType dtype = first_dtype(operation);
  if (!is_floating(dtype)) refuse_dtype(operation, dtype, "floats");
  return dtype;
}

void refuse_dtype(const Operation& operation, DType dtype, std::string_view wanted) {
  throw TypeError(text("{}: takes {}, but got {}; convert it with astype", to_string(operation.op),
                       wanted, to_string(dtype)));
}

}  // namespace winesap
