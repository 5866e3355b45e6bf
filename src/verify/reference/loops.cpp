#include "verify/reference/loops.hpp"

#include "graph/attention.hpp"
#include "graph/loop.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::verify {
namespace {

Tensors without_loops(const Tensors& roots, Substitutes substitutes);

Tensors unrolled(const Loop& loop, Tensors inputs) {
  const std::int64_t length = loop.iterations.length.value_or(0);
  if (length == 0) throw InternalError("the reference cannot unroll a loop with no length");
  std::vector<Tensors> rows(loop.results.size(), Tensors(length));
  for (std::int64_t turn = 0; turn < length; ++turn) {
    const std::int64_t row = loop.iterations.reverse ? length - 1 - turn : turn;
    Substitutes arguments;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const bool is_sequence = i >= loop.carry_count && i < loop.carry_count + loop.sequence_count;
      arguments.set(loop.parameters[i],
                    is_sequence ? squeeze(slice(inputs[i], 0, row, row + 1), 0) : inputs[i]);
    }
    const Tensors results = without_loops(loop.results, arguments);
    for (std::size_t i = 0; i < results.size(); ++i) {
      (i < loop.carry_count ? inputs[i] : rows[i][row]) = results[i];
    }
  }
  Tensors results;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    results.push_back(i < loop.carry_count ? inputs[i] : stack(rows[i]));
  }
  return results;
}

Tensors without_loops(const Tensors& roots, Substitutes substitutes) {
  std::unordered_map<const Node*, Tensors> loop_results;
  for (const Tensor& tensor : pending_order(roots)) {
    const Node& node = node_of(tensor);
    if (node.buffer) continue;
    if (node.op == Op::Loop) {
      loop_results.emplace(&node, unrolled(loop_of(node), substitutes(node.inputs)));
    } else if (node.op == Op::LoopResult) {
      substitutes.set(tensor, loop_results.at(&node_of(node.inputs[0]))[result_place(node)]);
    } else if (node.op == Op::Attention) {
      Operation attention = node;
      attention.inputs = substitutes(node.inputs);
      substitutes.set(tensor, define_attention(attention));
    } else {
      substitutes.follow(tensor);
    }
  }
  return substitutes(roots);
}

}  // namespace

Tensors unroll_loops(const Tensors& tensors) {
  const SymbolicScope never_run;
  return without_loops(tensors, {});
}

}  // namespace winesap::verify
