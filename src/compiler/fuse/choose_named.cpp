/// Decides which nodes are computed once, and which are repeated wherever they are used.
///
/// Naming a node is cheap: if it ends up in one group with all its readers, it stays in registers.
/// So whatever is used more than once is named, unless repeating it costs less than loading it.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/passes.hpp"
#include "graph/primitive.hpp"
#include "graph/scalar.hpp"

namespace winesap::compiler {
namespace {

/// These bound the size of one expression, its buffers, and the nesting of its indices.
constexpr int kMaxOperations = 96;
constexpr int kMaxLoads = 12;
constexpr int kMaxReshapes = 8;

/// Up to this many plain operations cost less than a trip to memory.
constexpr int kLightOperations = 4;

/// How a node is read, looking through the views between it and its readers.
struct Demand {
  int readers = 0;
  /// Whether a view repeats its elements.
  bool stretched = false;
  bool feeds_matmul = false;
};

/// What it takes to compute one element from named nodes.
struct Effort {
  int operations = 0;
  int views = 0;
  int loads = 0;
  int reshapes = 0;
  /// Whether it loads something that this program computes.
  bool loads_results = false;
  /// Loads beneath a broadcast, which are not among `loads`, as they come from the cache.
  int stretched_loads = 0;
  /// Whether one of those is of something that this program computes.
  bool stretches_results = false;
};

int operation_weight(const Node& node) {
  if (node.op == Op::Cast && compute_type(node.inputs[0].dtype()) == node.dtype) return 0;
  switch (node.op) {
    case Op::Cast:
    case Op::Negate:
    case Op::Abs:
    case Op::Not:
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::Maximum:
    case Op::Minimum:
    case Op::Equal:
    case Op::Less:
    case Op::LessEqual:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Where:
    case Op::SafeIndex: return 1;
    default: return kLightOperations + 1;
  }
}

std::vector<const Node*> distinct_inputs(const Node& node) {
  std::vector<const Node*> inputs;
  for (const Tensor& input : node.inputs) {
    const Node* pointer = &node_of(input);
    if (std::find(inputs.begin(), inputs.end(), pointer) == inputs.end()) inputs.push_back(pointer);
  }
  return inputs;
}

/// Whether the node only passes its input's elements on, so that its readers are its input's.
bool is_transparent(const Node& node) {
  return fusion_of(node) == Fusion::View || (node.op == Op::Cast && operation_weight(node) == 0);
}

class Chooser {
 public:
  Chooser(const Target& target, bool fuse) : target_(target), fuse_(fuse) {}

  NamedNodes choose(const Tensors& order, const Tensors& outputs) {
    for (const Tensor& output : outputs) named_.insert(&node_of(output));
    for (auto tensor = order.rbegin(); tensor != order.rend(); ++tensor) demand_inputs(*tensor);
    for (const Tensor& tensor : order) decide(node_of(tensor));
    return std::move(named_);
  }

 private:
  void demand_inputs(const Tensor& tensor) {
    const Node& node = node_of(tensor);
    const Fusion fusion = fusion_of(node);
    if (node.op == Op::Placeholder || fusion > Fusion::Gather) named_.insert(&node);
    if (fusion == Fusion::Gather) named_.insert(&beneath_reshapes(node.inputs[0]));
    if (fusion == Fusion::Native && kernel_call_of(node).reads_memory) {
      for (const Tensor& input : node.inputs) named_.insert(&beneath_reshapes(input));
    }

    const bool keeps_demand = is_transparent(node) && !named_.contains(&node) &&
                              (fusion == Fusion::View || target_.computes_in_operands);
    Demand passed{.readers = 1,
                  .feeds_matmul = fusion == Fusion::Matmul || fusion == Fusion::Native};
    if (keeps_demand) {
      passed = demands_[&node];
      passed.stretched |= node.op != Op::Pad && tensor.size() > node.inputs[0].size();
    }
    for (const Node* input : distinct_inputs(node)) {
      Demand& demand = demands_[input];
      demand.readers = std::min(demand.readers + passed.readers, 2);
      demand.stretched |= passed.stretched;
      demand.feeds_matmul |= passed.feeds_matmul;
    }
  }

  Effort effort_of(const Node& node) const {
    Effort total;
    for (const Node* input : distinct_inputs(node)) {
      const Effort& effort = efforts_.at(input);
      total.operations += effort.operations;
      total.views += effort.views;
      total.loads += effort.loads;
      total.reshapes = std::max(total.reshapes, effort.reshapes);
      total.loads_results |= effort.loads_results;
      total.stretched_loads += effort.stretched_loads;
      total.stretches_results |= effort.stretches_results;
    }
    if (node.op == Op::Broadcast) {
      total.stretched_loads += std::exchange(total.loads, 0);
      total.stretches_results |= std::exchange(total.loads_results, false);
    }
    if (fusion_of(node) == Fusion::View) {
      ++total.views;
      total.reshapes += node.op == Op::Reshape ? 1 : 0;
    } else if (!node.inputs.empty()) {
      total.operations += operation_weight(node);
    }
    return total;
  }

  bool deserves_name(const Node& node, const Effort& effort) {
    if (effort.operations + effort.views > kMaxOperations ||
        effort.loads + effort.stretched_loads > kMaxLoads || effort.reshapes > kMaxReshapes) {
      return true;
    }
    if (fusion_of(node) == Fusion::View || node.inputs.empty()) return false;
    const Demand& demand = demands_[&node];
    if (!fuse_ || (demand.feeds_matmul && !target_.computes_in_operands)) return true;
    // Matrix tiles take 16-bit operands straight from memory.
    if (demand.feeds_matmul && compute_type(node.dtype) != node.dtype && is_floating(node.dtype))
      return true;
    if (is_transparent(node) && target_.computes_in_operands) return false;
    if (demand.readers <= 1 && !demand.stretched && !demand.feeds_matmul) return false;
    if (effort.operations > kLightOperations || effort.loads > 1) return true;
    const bool is_repeated = demand.stretched || demand.feeds_matmul;
    if (is_repeated && (effort.loads + effort.stretched_loads > 1 || effort.stretches_results))
      return true;
    // What follows a result is free in the group that makes the result, unless it must wait for
    // another, as a norm does for its mean. Masks test what is nearly always in memory anyway.
    return effort.loads_results && !effort.stretches_results && node.dtype != DType::Bool;
  }

  void decide(const Node& node) {
    Effort effort = effort_of(node);
    if (named_.contains(&node) || deserves_name(node, effort)) {
      named_.insert(&node);
      effort = {.loads = 1, .loads_results = node.op != Op::Placeholder};
    }
    efforts_[&node] = effort;
  }

  const Target& target_;
  bool fuse_;
  NamedNodes named_;
  std::unordered_map<const Node*, Demand> demands_;
  std::unordered_map<const Node*, Effort> efforts_;
};

}  // namespace

const Node& beneath_reshapes(const Tensor& tensor) {
  const Node* node = &node_of(tensor);
  while (node->op == Op::Reshape) node = &node_of(node->inputs[0]);
  return *node;
}

NamedNodes choose_named(const Tensors& order, const Tensors& outputs, const Target& target,
                        bool fuse) {
  return Chooser(target, fuse).choose(order, outputs);
}

}  // namespace winesap::compiler
