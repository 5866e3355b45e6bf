/// Regions: the graphs that lie inside a node, as a loop's body or as the branches of a `cond`.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "graph/outputs.hpp"

namespace winesap {

struct Region {
  /// A placeholder for each input of the node. The results depend on nothing else.
  Tensors parameters;
  Tensors results;
};

/// How often a body runs, and which way it goes through its sequences.
struct Iterations {
  /// Without one, the loop runs while its first carry, a bool scalar, is true.
  std::optional<Size> length = std::nullopt;
  bool reverse = false;
};

/// The attribute of Op::Loop.
struct Loop {
  /// The parameters are the carries, then a row of each sequence, then what stays the same. The
  /// results are the next carries, then a row of each stacked output.
  Region body;
  std::size_t carry_count = 0;
  std::size_t sequence_count = 0;
  Iterations iterations = {};
  /// Equal exactly when all of the above have the same structure.
  std::string key = {};

  bool is_sequence(std::size_t parameter) const {
    return parameter >= carry_count && parameter < carry_count + sequence_count;
  }
};

/// The attribute of Op::Cond, whose first input is the predicate.
struct Cond {
  /// If true, and if false. They have the same parameters.
  std::array<Region, 2> branches;
  std::string key = {};
};

inline const Loop& loop_of(const Operation& node) {
  return *node.get<std::shared_ptr<const Loop>>();
}
inline const Cond& cond_of(const Operation& node) {
  return *node.get<std::shared_ptr<const Cond>>();
}
/// Empty unless it is a loop or a `cond`.
std::span<const Region> regions_of(const Operation& node);

/// These fill in the key, make the node, and give its outputs.
Tensors make_loop_node(Loop loop, Tensors inputs, Device device);
Tensors make_cond_node(Cond cond, Tensors inputs);

using NodeTest = std::function<bool(const Node&)>;

struct ClosedRegion {
  Region region;
  /// The tensors behind the last of its parameters.
  Tensors captured;
};

/// Copies the nodes behind `results` that are inside. `given` become the first parameters, and the
/// other tensors that those nodes read follow them.
ClosedRegion close_region(const Tensors& given, const Tensors& results, const NodeTest& is_inside);

/// The outputs of a `cond` between two lists of tensors, whose branches take the nodes that are
/// inside. Where both lists have the same tensor, that is given as it is.
Tensors close_cond(const Tensor& predicate, const std::array<Tensors, 2>& results,
                   const NodeTest& is_inside);

/// The results of a copy of the region that reads `arguments` in place of its parameters.
Tensors inline_region(const Region& region, const Tensors& arguments);
/// The outputs of a `cond` from copies of both its branches, and a selection between them.
Tensors inline_as_select(const Cond& cond, const Tensors& inputs);

}  // namespace winesap
