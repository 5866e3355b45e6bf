/// The transforms that are in progress on this thread, and how they see variables.
///
/// `compile`, `cond` and `grad` each call the user's function inside a scope. Reads and writes of
/// variables go to the innermost scope, which answers them or passes them outwards.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "graph/node.hpp"
#include "winesap/variable.hpp"

namespace winesap {

struct VariableState {
  /// Guarded by the graph lock.
  Tensor value;
  Shape shape;
  DType dtype;
  Device device;
  bool requires_grad = true;
  /// Grows, with a `note_change`, when the traces that use the variable no longer hold.
  std::int64_t revision = 0;
  /// The handles by which traces have reached the variable. Only their reassignment matters.
  std::unordered_set<const Variable*> traced_handles = {};
  /// Whether its readers hear of a write that it skipped. A generator's have no part in the step.
  bool reports_skips = true;
  /// Variables that change their device and width with this one, as moments do with their weight.
  std::vector<std::weak_ptr<VariableState>> followers = {};
};

struct VariableAccess {
  static VariableState& state(const Variable& variable) { return *variable.state_; }
  static const std::shared_ptr<VariableState>& pointer(const Variable& variable) {
    return variable.state_;
  }
};

/// Values for variables, in the order in which they were first set.
class VariableValues {
 public:
  /// Null if the variable has no value here.
  const Tensor* find(const Variable& variable) const;
  void set(const Variable& variable, Tensor value);
  const Variables& variables() const { return order_; }

 private:
  Variables order_;
  std::unordered_map<const VariableState*, Tensor> values_;
};

class TransformScope {
 public:
  TransformScope();
  virtual ~TransformScope();
  TransformScope(const TransformScope&) = delete;
  TransformScope& operator=(const TransformScope&) = delete;

  /// Null outside all transforms.
  static TransformScope* innermost();
  /// Whether the graph in the making is to be replayed, as under `compile` or in a loop's body.
  static bool is_tracing();

  /// These two pass the access outwards, in the end to the variable itself.
  virtual Tensor read(const Variable& variable);
  virtual void write(const Variable& variable, const Tensor& value);

 private:
  virtual bool traces() const { return false; }

  TransformScope* outer_;
};

/// Holds back writes, in a graph that is to be replayed or compiled.
class BodyScope : public TransformScope {
 public:
  Tensor read(const Variable& variable) override;
  void write(const Variable& variable, const Tensor& value) override;

  VariableValues values;

 private:
  bool traces() const override { return true; }
};

/// One branch of `cond`. It holds back the branch's writes. Lowering may compute a branch that is
/// not chosen, so checks and `while_loop` ask for the condition.
class BranchScope : public TransformScope {
 public:
  BranchScope(const Tensor& taken, VariableValues& writes);
  ~BranchScope() override;

  /// Whether all enclosing branches are chosen. Undefined outside `cond`.
  static Tensor active_condition();

  Tensor read(const Variable& variable) override;
  void write(const Variable& variable, const Tensor& value) override;

 private:
  VariableValues& writes_;
  Tensor condition_;
  const Tensor* outer_condition_;
};

/// A gradient in progress. Nodes made under it keep their inputs when they run, until the outermost
/// such scope ends.
class GradientScope : public TransformScope {
 public:
  GradientScope();
  ~GradientScope() override;

  /// Whether the node was made while the outermost gradient on this thread was in progress.
  static bool covers(const Node& node);
  /// Drops the inputs of a node that has run, now or when no gradient can need them.
  static void release_inputs(const Tensor& tensor);

  /// How many gradients are in progress on this thread.
  static int depth();
  /// Until the outermost gradient ends, if one is in progress.
  static void keep_alive(const Tensors& tensors);
  /// Drops the node's rule when the outermost gradient ends. A rule may hold a front end's objects.
  static void expire_later(std::shared_ptr<CustomVjp> custom);

  /// Makes reads of `variable` give `alias`, until it is written.
  void watch(const Variable& variable, Tensor alias) { aliases_.set(variable, std::move(alias)); }
  Tensor read(const Variable& variable) override;
  void write(const Variable& variable, const Tensor& value) override;

 private:
  std::uint64_t first_serial_;
  VariableValues aliases_;
  Tensors kept_;
  Tensors alive_;
  std::vector<std::shared_ptr<CustomVjp>> expiring_;
};

}  // namespace winesap
