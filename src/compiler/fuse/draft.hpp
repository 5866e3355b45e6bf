/// A group while it is being put together, and the lowering of nodes to its expressions.
#pragma once

#include <unordered_map>

#include "compiler/ir/group.hpp"
#include "graph/node.hpp"

namespace winesap::compiler {

/// The buffer of every named node.
using NodeBuffers = std::unordered_map<const Node*, BufferId>;

/// A named node that a group computes.
struct Member {
  /// Which of its elements each point of the loop nest computes.
  Coordinates coordinates;
  ExpressionId value = -1;
};

struct Draft {
  Group group;
  std::unordered_map<const Node*, Member> members;
};

/// Adds expressions to a draft. Named nodes are loaded, unless they are members of the draft.
class Lowering {
 public:
  Lowering(Draft& draft, const NodeBuffers& buffers);

  /// The element of `tensor` at `at`. Where `mask` fails the value is arbitrary, but harmless.
  ExpressionId value(const Tensor& tensor, const Coordinates& at, const Mask& mask = {});
  /// The same for a named node that is not an anchor, computed rather than loaded.
  ExpressionId compute(const Node& node, const Coordinates& at, const Mask& mask = {});
  /// The anchor's result `number`, as a value of `dtype`.
  ExpressionId result(int number, DType dtype);

  /// Whether a member was wanted at another point of the nest. The draft is then of no use.
  bool failed() const { return failed_; }

 private:
  struct Lowered {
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
  std::unordered_multimap<const Node*, Lowered> lowered_;
  bool failed_ = false;
};

}  // namespace winesap::compiler
