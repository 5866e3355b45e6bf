#include "compiler/fuse/native_group.hpp"

#include <algorithm>

#include "graph/sizes.hpp"

namespace winesap::compiler {
namespace {

/// An operand may be longer or shorter than the call along an axis. The kernel stays within it.
Coordinates spelled_coordinates(const Shape& shape, std::string_view axes) {
  Coordinates at;
  for (const Size length : shape)
    at.push_back(
        Index::axis(static_cast<int>(kKernelAxes.find(axes.at(at.size()))), simplest(length)));
  return at;
}

}  // namespace

bool is_same_call(const Node& first, const Node& second) {
  return std::ranges::equal(first.inputs, second.inputs, same_node) &&
         to_key(kernel_call_of(first)) == to_key(kernel_call_of(second));
}

Member start_native(Lowering& lowering, Group& group, const Node& node) {
  const KernelCall& call = kernel_call_of(node);
  group.anchor = Anchor::Native;
  group.batches = simplest(call.batches);
  group.rows = simplest(call.rows);
  group.columns = simplest(call.columns);
  group.inner = simplest(call.inner);
  group.native = call.spec;
  for (std::size_t number = 0; number < node.inputs.size(); ++number) {
    const Coordinates at =
        spelled_coordinates(node.inputs[number].shape(), call.operand_axes.at(number));
    group.native_operands.push_back(lowering.value(node.inputs[number], at));
  }
  return native_result(lowering, node);
}

Member native_result(Lowering& lowering, const Node& node) {
  const int number = node.get<KernelResult>().number;
  return {spelled_coordinates(node.shape, kernel_call_of(node).results[number].axes),
          lowering.result(number, node.dtype)};
}

}  // namespace winesap::compiler
