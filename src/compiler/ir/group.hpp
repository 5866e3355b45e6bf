/// Fused groups: what the compiler hands to every back end.
///
/// A group is one anchor, which is a loop nest, with an expression on each load and each store.
/// The axes of the nest are flat and never empty; the shapes of tensors survive only as quotients
/// and remainders inside indices.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/index.hpp"
#include "graph/kernel_call.hpp"
#include "graph/op.hpp"
#include "winesap/dtype.hpp"

namespace winesap::compiler {

/// A place in `Group::expressions`.
using ExpressionId = int;
/// A place in `Program::buffers`.
using BufferId = int;

/// One value at one point of the loop nest. Its dtype is always a compute type (bool, a 32- or
/// 64-bit integer, float32 or float64): loads widen, and stores narrow.
struct Expression {
  enum class Kind : std::uint8_t {
    Constant,  ///< `constant`.
    Position,  ///< The value of `index`, as an int32 or an int64.
    InBounds,  ///< Whether `mask` holds.
    /// Element `index` of `buffer`, or zero, with no access, where `mask` fails. With an operand,
    /// an int32 or int64, the element is `index + operand * stride`.
    Load,
    Apply,   ///< The elementwise primitive `op` on the operands.
    Narrow,  ///< The operand, rounded or wrapped to the dtype `narrow` and widened again.
    Result,  ///< The anchor's finished result number `result`.
  };

  Kind kind = Kind::Constant;
  DType dtype = DType::Float32;
  /// Always earlier expressions.
  std::vector<ExpressionId> operands = {};
  Op op = Op::Identity;
  Scalar constant = {};
  Index index = {};
  Mask mask = {};
  BufferId buffer = -1;
  Size stride = 0;
  DType narrow = DType::Float32;
  int result = 0;

  bool operator==(const Expression& other) const;
};

/// Writes `value` to element `index` of `buffer`. Each element is written exactly once.
/// A group may load from a buffer that it stores to, but only the element that the same point of
/// the nest stores, and never in a matmul's operands. At each point, every load must therefore
/// come before every store.
struct Store {
  BufferId buffer = -1;
  Index index;
  ExpressionId value = -1;

  bool operator==(const Store&) const = default;
};

/// The ids of the axes in a group's indices. An axis that an anchor does not use has extent 1.
enum Axis : std::uint8_t { kBatch, kRow, kColumn, kInner, kAxisCount };

enum class Anchor : std::uint8_t {
  /// For each row: `stores`.
  Map,
  /// For each row: each of `reductions` in turn over the columns, then `element_stores` for each
  /// column, then `stores`. A reduction may use the Results of those before it, so a softmax is
  /// one group.
  Reduce,
  /// For each batch, row and column: Result 0 is the sum over the inner axis of `left` (batch,
  /// row, inner) times `right` (batch, inner, column); then `stores`. Matmul, convolution and
  /// both its gradients are matmuls that differ only in their indices. It is float32 or float64.
  Matmul,
  /// For each batch, row and column: the only entry of `stores`, which writes the base to element
  /// (batch * rows + row) * columns + column. Then, for each inner in order: `update` (batch,
  /// inner,
  /// column) lands in the row `target` (batch, inner, column), an int32 or int64 that is in range.
  /// The stored buffer is never loaded by an expression.
  Scatter,
  /// The kernel `native`, which reads `native_operands` wherever it likes, and has an entry of
  /// `stores` for each Result that is read. See graph/kernel_call.hpp.
  Native,
};

/// What a matmul sums beside its own results. The sums are its Results from 1 on, and only
/// `reduction_stores` use them.
enum class EpilogueReduction : std::uint8_t {
  None,
  Left,   ///< For each batch and row: the left operand over the inner axis.
  Right,  ///< For each batch and column: the right operand over the inner axis.
  /// For each column and each block of `block_rows` rows: each of `reductions` in turn, which may
  /// use the Results before it too. All add float32. The last block may have fewer rows.
  RowBlocks,
};

/// Another way to a float32 matmul's Result 0, taken where that is not finite: the sum of `left`
/// times `right` over an inner axis of `length`. Both may depend on every axis. A back end may take
/// it for neighbouring results too, and need not be quick about it.
struct Fallback {
  ExpressionId left = -1;
  ExpressionId right = -1;
  /// 0 if there is none.
  Size length = 0;

  bool operator==(const Fallback&) const = default;
};

struct Reduction {
  /// Add, Multiply, Maximum or Minimum, on any compute type but bool.
  Op combine = Op::Add;
  ExpressionId value = -1;

  bool operator==(const Reduction&) const = default;
};

struct Group {
  Anchor anchor = Anchor::Map;
  Size batches = 1;
  Size rows = 1;
  Size columns = 1;
  Size inner = 1;

  /// No two are equal, and each is used.
  std::vector<Expression> expressions;
  std::vector<Store> stores;

  std::vector<Reduction> reductions;
  std::vector<Store> element_stores;

  ExpressionId left = -1;
  ExpressionId right = -1;
  Fallback fallback;
  EpilogueReduction epilogue_reduction = EpilogueReduction::None;
  std::int64_t block_rows = 0;
  std::vector<Store> reduction_stores;

  ExpressionId target = -1;
  ExpressionId update = -1;
  /// Whether a scatter adds its updates, or overwrites with them.
  bool accumulates = false;

  KernelSpec native;
  std::vector<ExpressionId> native_operands;

  auto store_lists() { return std::array{&stores, &element_stores, &reduction_stores}; }
  auto store_lists() const { return std::array{&stores, &element_stores, &reduction_stores}; }

  Size extent(int axis_id) const;
  Index axis(int axis_id) const { return Index::axis(axis_id, extent(axis_id)); }

  /// It compares the extents as Sizes do, so it may leave a guard.
  bool operator==(const Group&) const = default;
};

/// The expressions that `roots` depend on, themselves included, in increasing order.
std::vector<ExpressionId> reachable_expressions(const Group& group,
                                                const std::vector<ExpressionId>& roots);

/// Gives the id of an equal expression, if the group has one.
ExpressionId add_expression(Group& group, Expression expression);
/// Each reference that the anchor and the stores have to an expression.
std::vector<ExpressionId*> expression_roots(Group& group);
void drop_unused_expressions(Group& group);

/// The elementwise primitive that a reduction primitive repeats.
Op combiner_of(Op reduction);
/// The value that a reduction starts from.
Scalar reduction_identity(Op combine, DType dtype);

/// Sorted, with no repeats.
std::vector<BufferId> loaded_buffers(const Group& group);
std::vector<BufferId> stored_buffers(const Group& group);

/// Replaces each buffer `b` by `new_ids[b]`.
void rename_buffers(Group& group, const std::vector<BufferId>& new_ids);

/// The number of points in the loop nest.
Size point_count(const Group& group);

/// The anchor and its extents, such as "matmul 32x128x784".
std::string summarize(const Group& group);
std::string to_string(const Group& group);

}  // namespace winesap::compiler
