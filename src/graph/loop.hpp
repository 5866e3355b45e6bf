/// The body of an Op::Loop, as a graph of its own.
#pragma once

#include <optional>

#include "graph/node.hpp"

namespace winesap {

/// How often a body runs, and which way it goes through its sequences.
struct Iterations {
  /// Without one, the loop runs while its first carry, a bool scalar, is true.
  std::optional<std::int64_t> length = std::nullopt;
  bool reverse = false;
};

struct Loop {
  /// A placeholder for each input of the node: the carries, then a row of each sequence, then what
  /// stays the same. `results` depend on nothing else.
  Tensors parameters;
  std::size_t carry_count = 0;
  std::size_t sequence_count = 0;
  /// The next carries, then a row of each stacked result.
  Tensors results;
  Iterations iterations;
  /// Equal exactly when all of the above have the same structure.
  std::string key;
  /// The LoopResults that were made with the loop. Those that are alive are all computed together.
  std::vector<std::weak_ptr<Node>> made_results;
};

inline const Loop& loop_of(const Node& node) { return *node.get<std::shared_ptr<const Loop>>(); }
/// Which of its loop's results a LoopResult is.
inline std::size_t result_place(const Node& node) { return node.get<Axes>()[0]; }
inline bool is_last_result(const Node& node) {
  return result_place(node) + 1 == loop_of(node_of(node.inputs[0])).results.size();
}

/// Makes the node of `loop`, whose last two members are filled in here, and a node for each result.
Tensors make_loop_results(Loop loop, Tensors inputs, Device device);

/// The results of the loops among `order` that are alive and have not run.
Tensors pending_loop_results(const Tensors& order);

}  // namespace winesap
