#include "verify/reference/to_primitives.hpp"

#include "graph/composite.hpp"
#include "graph/regions.hpp"
#include "graph/scopes.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::verify {
namespace {

/// The nodes before `first_serial` are primitives already.
Tensors flattened(const Tensors& roots, std::uint64_t first_serial);

Tensors unrolled(const Loop& loop, Tensors inputs) {
  const std::int64_t length = loop.iterations.length.value_or(0);
  if (length == 0) throw InternalError("the reference cannot unroll a loop with no length");
  std::vector<Tensors> rows(loop.body.results.size(), Tensors(length));
  for (std::int64_t done = 0; done < length; ++done) {
    const std::int64_t row = loop.iterations.reverse ? length - 1 - done : done;
    Tensors arguments = inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (loop.is_sequence(i)) arguments[i] = squeeze(slice(inputs[i], 0, row, row + 1), 0);
    }
    const std::uint64_t first_serial = next_serial();
    const Tensors results = flattened(inline_region(loop.body, arguments), first_serial);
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

Tensors opened(const Node& node, const Tensors& inputs, std::uint64_t first_serial) {
  if (node.op == Op::CustomVjp) return inputs;
  if (node.op == Op::Loop) return unrolled(loop_of(node), inputs);
  return flattened(node.op == Op::Cond ? inline_as_select(cond_of(node), inputs)
                                       : composite_of(node).decompose(inputs),
                   first_serial);
}

Tensors flattened(const Tensors& roots, std::uint64_t first_serial) {
  const auto is_done = [&](const Node& node) { return node.buffer || node.serial < first_serial; };
  Substitutes substitutes;
  for (const Tensor& tensor : topological_order(roots, is_done)) {
    const Node& node = node_of(tensor);
    if (is_done(node)) continue;
    if (has_outputs(node.op)) {
      substitutes.set_outputs(tensor, opened(node, substitutes(node.inputs), next_serial()));
    } else {
      substitutes.follow(tensor);
    }
  }
  return substitutes(roots);
}

}  // namespace

Tensors to_primitives(const Tensors& tensors) {
  const BodyScope apart;
  const AutocastScope as_written(DType::Float32);
  const SymbolicScope never_run;
  return flattened(tensors, 0);
}

}  // namespace winesap::verify
