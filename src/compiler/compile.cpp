#include "compiler/compile.hpp"

#include "compiler/passes.hpp"
#include "graph/node_map.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "winesap/ops/autocast.hpp"

namespace winesap::compiler {
namespace {

/// The inputs and outputs of a copy of the graph, which the passes may change.
std::pair<Tensors, Tensors> private_copy(const Computation& computation) {
  Substitutes copies;
  NodeSet inputs;
  for (const Tensor& input : computation.inputs) {
    if (inputs.insert(node_of(input))) copies.set(input, make_placeholder(input));
  }
  const auto is_input = [&](const Node& node) { return inputs.contains(node); };
  for (const Tensor& tensor : topological_order(computation.outputs, is_input)) {
    if (!is_input(node_of(tensor)) && node_of(tensor).op != Op::Placeholder) copies.copy(tensor);
  }
  return {copies(computation.inputs), copies(computation.outputs)};
}

std::shared_ptr<Symbols> symbols_of(const Tensors& tensors) {
  for (const Tensor& tensor : tensors) {
    if (node_of(tensor).symbols) return node_of(tensor).symbols;
  }
  return nullptr;
}

}  // namespace

Program compile(const Computation& computation, const Target& target, bool fuse) {
  const SymbolicScope symbolic;
  const AutocastScope as_written(DType::Float32);
  auto [inputs, outputs] = private_copy(computation);

  outputs = simplify(outputs);
  outputs = block_moments(outputs, target);
  outputs = expand(outputs, target);
  outputs = simplify(outputs);
  outputs = split_reductions(outputs, target);

  GroupGraph graph = form_groups(inputs, outputs, target, fuse);
  if (fuse) rematerialize(graph);
  drop_dead_stores(graph);
  orient_matmuls(graph);
  if (fuse) merge_groups(graph, target);
  drop_dead_stores(graph);

  update_in_place(graph, computation);
  Program program = schedule(std::move(graph), target, fuse);
  program.symbols = symbols_of(joined(inputs, outputs));
  plan_memory(program);
  return program;
}

}  // namespace winesap::compiler
