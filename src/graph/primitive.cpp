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

/// The runtime runs these between programs. Their derivatives are custom ones.
constexpr std::array kCuts{
    Primitive{Op::Loop, "loop", given_shape, given_dtype, Fusion::Expanded},
    Primitive{Op::LoopResult, "loop_result", given_shape, given_dtype, Fusion::Expanded},
    Primitive{Op::Exchange, "exchange", first_shape, first_dtype, Fusion::Expanded},
};

using PrimitiveTable = std::array<const Primitive*, 256>;

PrimitiveTable collect_primitives() {
  PrimitiveTable table{};
  for (const auto family :
       {std::span<const Primitive>(kSources), elementwise_primitives(), view_primitives(),
        reduction_primitives(), product_primitives(), indexing_primitives(), attention_primitives(),
        kernel_primitives(), check_primitives(), std::span<const Primitive>(kCuts)}) {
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
