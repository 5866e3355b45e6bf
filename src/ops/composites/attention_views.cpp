#include "ops/composites/attention_views.hpp"

#include "graph/primitive.hpp"
#include "graph/shape.hpp"

namespace winesap {
namespace {

/// Enough for a rotary embedding, a norm and some casts.
constexpr int kLongestViewChain = 24;

/// Whether the node is still to be computed, element by element from its first input.
bool follows_first_input(const Node& node) {
  if (node.buffer || node.inputs.empty() || node.op > Op::Kernel) return false;
  return fusion_of(node) == Fusion::View || fusion_of(node) == Fusion::Elementwise;
}

}  // namespace

bool has_transposed_heads(const Tensor& x) {
  const Node* node = &node_of(x);
  for (int step = 0; step < kLongestViewChain && follows_first_input(*node); ++step) {
    if (node->op == Op::Permute && node->shape.size() >= 3) {
      const auto order = node->get<Axes>().rbegin();
      if (order[1] < order[2] && is_same(node->shape.rbegin()[1], x.length(-2))) return true;
    }
    node = &node_of(node->inputs[0]);
  }
  return false;
}

Size head_repeats(const Tensor& x) {
  const Node* node = &node_of(x);
  while (follows_first_input(*node) &&
         (node->op == Op::Reshape || node->op == Op::Cast || node->op == Op::Identity)) {
    node = &node_of(node->inputs[0]);
  }
  if (node->op != Op::Broadcast || node->buffer) return 1;
  Size block = 1;
  for (auto axis = std::ssize(node->shape) - 1; axis >= 0; --axis) {
    const Size length = node->shape[axis];
    const bool repeats_heads = is_same(block, x.length(-2) * x.length(-1)) &&
                               is_same(node->inputs[0].shape()[axis], 1) && !is_same(length, 1);
    if (repeats_heads) return is_known_multiple(x.length(-3), length) ? length : Size(1);
    block *= length;
  }
  return 1;
}

}  // namespace winesap
