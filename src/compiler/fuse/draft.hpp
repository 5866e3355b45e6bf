/// A group while it is being put together, and the lowering of nodes to its expressions.
#pragma once

#include "compiler/ir/group.hpp"
#include "graph/node_map.hpp"

namespace winesap::compiler {

/// The buffer of every materialized value.
using NodeBuffers = NodeMap<BufferId>;

/// A materialized value that a group computes.
struct Member {
  /// Which of its elements each point of the loop nest computes.
  Coordinates coordinates;
  ExpressionId value = -1;
};

struct Draft {
  Group group;
  std::vector<std::pair<const Node*, Member>> members;

  /// Null if the node is no member.
  const Member* find(const Node& node) const;
};

/// Adds expressions to a draft. Materialized values are loaded, unless they are members of it.
class Lowering {
 public:
  Lowering(Draft& draft, const NodeBuffers& buffers);

  /// The element of `tensor` at `at`. Where `mask` fails the value is arbitrary, but harmless.
  ExpressionId value(const Tensor& tensor, const Coordinates& at, const Mask& mask = {});
  /// The same for a materialized value that is not an anchor, computed rather than loaded.
  ExpressionId compute(const Node& node, const Coordinates& at, const Mask& mask = {});
  /// The anchor's result `number`, as a value of `dtype`.
  ExpressionId result(int number, DType dtype);

  /// Whether a member was wanted at another point of the nest. What was added is then of no use.
  bool failed() const { return failed_; }

 private:
  struct Lowered {
    const Node* node;
    Coordinates at;
    Mask mask;
    ExpressionId value;
  };

  ExpressionId add(Expression expression);
  ExpressionId constant(Scalar number, DType dtype);
  ExpressionId apply(Op op, DType dtype, std::vector<ExpressionId> operands);
  ExpressionId in_bounds(const Mask& mask);
  ExpressionId narrowed(ExpressionId wide, DType dtype);
  ExpressionId load(const Node& node, const Coordinates& at, const Mask& mask);
  ExpressionId view(const Node& node, const Coordinates& at, const Mask& mask);
  ExpressionId gather(const Node& node, const Coordinates& at, const Mask& mask);
  ExpressionId elementwise(const Node& node, const Coordinates& at, const Mask& mask);

  Draft& draft_;
  const NodeBuffers& buffers_;
  std::vector<Lowered> lowered_;
  bool failed_ = false;
};

}  // namespace winesap::compiler
