#include "compiler/compile.hpp"

#include "compiler/passes.hpp"
#include "compiler/schedule/overwrite_temporaries.hpp"
#include "graph/shape.hpp"
#include "winesap/ops/autocast.hpp"

namespace winesap::compiler {
namespace {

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

  Computation own = simplified_copy(computation);
  Tensors& outputs = own.outputs;
  outputs = block_moments(outputs, target);
  outputs = gather_folds(outputs, target);
  outputs = expand(outputs, target);
  outputs = simplify(outputs);
  if (fuse) outputs = block_logits(std::move(outputs), target);
  outputs = split_reductions(outputs, target);

  GroupGraph graph = form_groups(own.inputs, outputs, target, fuse);
  if (fuse) rematerialize(graph, target);
  drop_dead_stores(graph);
  if (fuse) shorten_lives(graph, target);
  orient_matmuls(graph);
  if (fuse) merge_groups(graph, target);
  drop_dead_stores(graph);

  update_in_place(graph, computation);
  Program program = schedule(std::move(graph), target, fuse);
  program.symbols = symbols_of(joined(own.inputs, outputs));
  if (fuse && target.overwrites_temporaries) overwrite_temporaries(program, target.costs);
  plan_memory(program, target.costs);
  return program;
}

}  // namespace winesap::compiler
