/// Decides which values are materialized, that is computed once, and which are inlined into each of
/// their consumers.
///
/// Materializing is cheap: a value that ends up in one group with all its consumers stays in
/// registers. So whatever is used more than once is materialized, unless computing it again costs
/// less than loading it.
#include <algorithm>
#include <utility>

#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/passes.hpp"
#include "graph/node_map.hpp"
#include "graph/primitive.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"

namespace winesap::compiler {
namespace {

/// How a node is read, looking through the views between it and its consumers.
struct Demand {
  int consumers = 0;
  /// Whether a view repeats its elements.
  bool is_broadcast = false;
  bool feeds_matmul = false;
};

/// What it takes to compute one element from materialized values.
struct Effort {
  int operations = 0;
  /// Views, and arithmetic on sizes, which is done once for the whole kernel.
  int free_operations = 0;
  int loads = 0;
  int reshapes = 0;
  /// Whether it loads something that this program computes.
  bool loads_results = false;
  /// Loads beneath a broadcast, which are not among `loads`, as they come from the cache.
  int broadcast_loads = 0;
  /// Whether one of those is of something that this program computes.
  bool broadcasts_results = false;
};

/// One inlined value may take three eighths of a kernel, as a matmul has two such operands and an
/// epilogue. A reshape may add several atoms to an index.
bool is_too_long(const KernelLimits& limits, const Effort& effort) {
  return effort.operations + effort.free_operations > limits.expressions * 3 / 8 ||
         effort.loads + effort.broadcast_loads > limits.buffers * 3 / 8 ||
         effort.reshapes > limits.index_atoms / 6;
}

/// A load does it.
bool only_widens(const Node& node) {
  return node.op == Op::Cast && compute_type(node.inputs[0].dtype()) == node.dtype;
}

/// How `pad` fills with another value than zero, as for a max pooling.
bool only_fills_padding(const Node& node) {
  const auto input = [&](std::size_t place) -> const Node& { return node_of(node.inputs[place]); };
  return node.op == Op::Where && input(0).op == Op::Pad && input(1).op == Op::Pad &&
         node_of(input(0).inputs[0]).op == Op::Constant && input(2).op == Op::Constant;
}

/// Whether the node only passes its input's elements on, so that its consumers are its input's.
bool is_transparent(const Node& node) {
  return fusion_of(node) == Fusion::View || only_widens(node) || only_fills_padding(node);
}

/// A scalar that needs no memory, such as the reciprocal of a size that varies.
bool is_uniform(const Node& node, const Effort& effort) {
  return effort.loads + effort.broadcast_loads == 0 && is_same(element_count(node.shape), 1);
}

/// A gather that spreads a few computed rows over a table, as for a sparse gradient. It costs no
/// more than a broadcast.
bool spreads_rows(const Node& node, const DeviceCosts& device) {
  return node.op == Op::Gather && beneath_reshapes(node.inputs[0]).op != Op::Placeholder &&
         node_of(node.inputs[1]).op == Op::Broadcast &&
         element_count(node.shape).estimate() * 2 >=
             element_count(node.inputs[0]).estimate() * device.sparse_rows;
}

/// Those that the node reads.
template <class Visit>
void for_distinct_inputs(const Node& node, const Visit& visit) {
  if (node.op == Op::Barrier) return visit(node_of(node.inputs[0]));
  for (auto input = node.inputs.begin(); input != node.inputs.end(); ++input) {
    const auto is_repeat = [&](const Tensor& other) { return same_node(other, *input); };
    if (std::none_of(node.inputs.begin(), input, is_repeat)) visit(node_of(*input));
  }
}

class Chooser {
 public:
  Chooser(const Target& target, bool fuse) : target_(target), fuse_(fuse) {}

  Tensors choose(Tensors order, const Tensors& outputs) {
    for (const Tensor& output : outputs) required_.insert(node_of(output));
    for (auto tensor = order.rbegin(); tensor != order.rend(); ++tensor)
      demand_inputs(node_of(*tensor));
    Tensors chosen;
    for (Tensor& tensor : order) {
      if (decide(node_of(tensor))) chosen.push_back(std::move(tensor));
    }
    return chosen;
  }

 private:
  void demand_inputs(const Node& node) {
    const Fusion fusion = fusion_of(node);
    if (node.op == Op::Placeholder || fusion > Fusion::Gather) required_.insert(node);
    if (fusion == Fusion::Gather) required_.insert(beneath_reshapes(node.inputs[0]));
    if (fusion == Fusion::Native && kernel_call_of(node).reads_memory) {
      for (const Tensor& input : node.inputs) required_.insert(beneath_reshapes(input));
    }

    const bool keeps_demand = is_transparent(node) && !required_.contains(node) &&
                              (fusion == Fusion::View || target_.computes_in_operands);
    Demand passed{.consumers = 1,
                  .feeds_matmul = fusion == Fusion::Matmul || fusion == Fusion::Native};
    if (keeps_demand) {
      passed = demands_[node];
      passed.is_broadcast |= node.op != Op::Pad && element_count(node.shape).estimate() >
                                                       element_count(node.inputs[0]).estimate();
    }
    for_distinct_inputs(node, [&](const Node& input) {
      Demand& demand = demands_[input];
      demand.consumers = std::min(demand.consumers + passed.consumers, 2);
      demand.is_broadcast |= passed.is_broadcast;
      demand.feeds_matmul |= passed.feeds_matmul;
    });
  }

  Effort effort_of(const Node& node) const {
    Effort total;
    for_distinct_inputs(node, [&](const Node& input) {
      const Effort& effort = efforts_.at(input);
      total.operations += effort.operations;
      total.free_operations += effort.free_operations;
      total.loads += effort.loads;
      total.reshapes = std::max(total.reshapes, effort.reshapes);
      total.loads_results |= effort.loads_results;
      total.broadcast_loads += effort.broadcast_loads;
      total.broadcasts_results |= effort.broadcasts_results;
    });
    const bool is_spread = spreads_rows(node, target_.costs);
    if (node.op == Op::Broadcast || is_spread) {
      total.broadcast_loads += std::exchange(total.loads, 0);
      total.broadcasts_results |= std::exchange(total.loads_results, false);
    }
    if (node.inputs.empty() || only_widens(node)) return total;
    if (fusion_of(node) == Fusion::View || is_uniform(node, total)) {
      ++total.free_operations;
      total.reshapes += node.op == Op::Reshape ? 1 : 0;
      total.operations += node.op == Op::Spread ? target_.costs.spread_operations : 0;
    } else {
      total.operations += is_spread ? 1 : operation_weight(target_.costs, node.op);
    }
    return total;
  }

  bool is_worth_materializing(const Node& node, const Effort& effort) {
    if (is_too_long(target_.costs.kernel, effort)) {
      return true;
    }
    if (fusion_of(node) == Fusion::View || node.inputs.empty()) return false;
    const Demand& demand = demands_[node];
    if (!fuse_ || (demand.feeds_matmul && !target_.computes_in_operands)) return true;
    // Matrix tiles take 16-bit operands straight from memory.
    if (demand.feeds_matmul && compute_type(node.dtype) != node.dtype && is_floating(node.dtype))
      return true;
    if (is_transparent(node) && target_.computes_in_operands) return false;
    const bool is_repeated = demand.is_broadcast || demand.feeds_matmul;
    if (demand.consumers <= 1 && !is_repeated) return false;
    if (effort.operations > target_.costs.light_operations || effort.loads > 1) return true;
    if (is_repeated && (effort.loads + effort.broadcast_loads > 1 || effort.broadcasts_results))
      return true;
    // What follows a result is free in the group that makes the result, unless it must wait for
    // another, as a norm does for its mean. Masks test what is nearly always in memory anyway.
    return effort.loads_results && !effort.broadcasts_results && node.dtype != DType::Bool;
  }

  bool decide(const Node& node) {
    const Effort effort = effort_of(node);
    const bool is_chosen = required_.contains(node) || is_worth_materializing(node, effort);
    efforts_[node] =
        is_chosen ? Effort{.loads = 1, .loads_results = node.op != Op::Placeholder} : effort;
    return is_chosen;
  }

  const Target& target_;
  bool fuse_;
  /// The nodes that are materialized whatever they cost.
  NodeSet required_;
  NodeMap<Demand> demands_;
  NodeMap<Effort> efforts_;
};

}  // namespace

const Node& beneath_reshapes(const Tensor& tensor) {
  const Node* node = &node_of(tensor);
  while (node->op == Op::Reshape) node = &node_of(node->inputs[0]);
  return *node;
}

Tensors choose_materialized(const Tensors& outputs, const Target& target, bool fuse) {
  return Chooser(target, fuse).choose(pending_order(outputs), outputs);
}

}  // namespace winesap::compiler
