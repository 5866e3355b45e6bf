/// Variables: the only things that change.
#pragma once

#include <memory>
#include <vector>

#include "winesap/tensor.hpp"

namespace winesap {

struct VariableState;

/// A parameter, an optimizer's moment, a counter. Copies of a Variable share its value.
/// `compile` turns the variables that a function touches into inputs and outputs, and updates them
/// in place. A tensor that was read from a variable keeps its value all the same.
class Variable {
 public:
  explicit Variable(Tensor initial);
  Variable(const Variable& other);
  Variable(Variable&&) noexcept = default;
  /// Makes this a name for `other`. Compiled functions that used the former variable trace again.
  Variable& operator=(Variable other) noexcept;
  ~Variable() = default;

  Tensor value() const;
  /// Throws unless `value` has the variable's shape, dtype and device.
  void assign(const Tensor& value) const;

  const Shape& shape() const;
  DType dtype() const;
  Device device() const;

  /// Off, the variable is a frozen parameter: optimizers neither differentiate nor change it.
  bool requires_grad() const;
  void set_requires_grad(bool value) const;

  /// Whether the two are the same variable.
  bool operator==(const Variable&) const = default;

 private:
  friend struct VariableAccess;
  std::shared_ptr<VariableState> state_;
};

using Variables = std::vector<Variable>;

}  // namespace winesap
