#include "compiler/compile.hpp"

#include <unordered_map>

#include "compiler/passes.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "winesap/ops/autocast.hpp"

namespace winesap::compiler {
namespace {

using Replacements = std::unordered_map<const Node*, Tensor>;

Tensors replaced(const Tensors& tensors, const Replacements& replacements) {
  Tensors result;
  result.reserve(tensors.size());
  for (const Tensor& tensor : tensors) result.push_back(replacements.at(&node_of(tensor)));
  return result;
}

Tensors rebuild(const Tensors& outputs, Replacements replacements, const Rule& rule) {
  const auto is_replaced = [&](const Node& node) { return replacements.contains(&node); };
  for (const Tensor& tensor : topological_order(outputs, is_replaced)) {
    const Node& node = node_of(tensor);
    if (is_replaced(node)) continue;
    Operation operation{node.op, replaced(node.inputs, replacements), node.attributes, node.shape,
                        node.dtype};
    replacements.emplace(&node,
                         node.op == Op::Placeholder ? tensor : rule(std::move(operation), node));
  }
  return replaced(outputs, replacements);
}

}  // namespace

Tensors rewrite(const Tensors& outputs, const Rule& rule) { return rebuild(outputs, {}, rule); }

Program compile(const Computation& computation, const Target& target, bool fuse) {
  const SymbolicScope symbolic;
  const AutocastScope as_written(DType::Float32);
  Replacements placeholders;
  for (const Tensor& input : computation.inputs) {
    placeholders.emplace(&node_of(input), make_placeholder(input));
  }
  Tensors outputs =
      rebuild(computation.outputs, placeholders, [](Operation operation, const Node& old) {
        return make_tensor(std::move(operation), old.device);
      });

  outputs = simplify(outputs);
  outputs = simplify(expand(outputs, target));
  outputs = split_reductions(outputs, target);

  GroupGraph graph = form_groups(replaced(computation.inputs, placeholders), outputs, target, fuse);
  if (fuse) {
    recompute_cheap(graph);
    drop_dead_stores(graph);
    merge_siblings(graph);
  }
  drop_dead_stores(graph);
  orient_matmuls(graph);
  if (fuse) {
    if (target.has_epilogue_broadcast) fold_spreads(graph);
    fold_sums(graph, target);
    drop_dead_stores(graph);
  }
  update_in_place(graph, computation.overwritten_inputs);

  Program program = schedule(std::move(graph), target, fuse);
  for (const Tensor& output : joined(replaced(computation.inputs, placeholders), outputs)) {
    if (!program.symbols) program.symbols = node_of(output).symbols;
  }
  plan_memory(program);
  return program;
}

}  // namespace winesap::compiler
