/// The composites behind `recurrence`, for the back ends that have kernels for them.
#pragma once

#include "graph/composite.hpp"
#include "ops/composites/recurrence.hpp"

namespace winesap {

/// A loop over the time steps of one layer. Its inputs are those of its operands that are defined.
class RecurrencePass : public Composite {
 public:
  RecurrencePass(const RecurrentCell& cell, bool reverse, const Tensors& operands);

  const RecurrentCell& cell() const { return cell_; }
  /// Whether the layer starts at the last step. Its gradient runs the other way.
  bool reverse() const { return reverse_; }

  std::vector<Field> fields() const override;

 protected:
  /// The inputs, with the undefined operands in their places again.
  Tensors all_operands(const Tensors& inputs) const;

 private:
  RecurrentCell cell_;
  bool reverse_;
  Axes is_defined_;
};

/// Its outputs are the last state, the hidden state after each step, and the state before each
/// step, which only the derivative reads.
class Recurrence final : public RecurrencePass {
 public:
  struct Operands {
    Tensors state;
    Tensor from_input;
    RecurrentWeights weights;
    Tensor mask;

    Tensors listed() const;
  };

  using RecurrencePass::RecurrencePass;

  Operands unpack(const Tensors& inputs) const;

  std::string_view name() const override { return "recurrence"; }
  TensorTypes output_types(const Tensors& inputs) const override;
  Tensors decompose(const Tensors& inputs) const override;
  Tensors vjp(const VjpArguments& call) const override;
};

/// Backpropagation through time. Its outputs are the gradients of the first state, of the
/// projection if there is one, and of `gates`.
class RecurrenceGradient final : public RecurrencePass {
 public:
  struct Operands {
    /// The pre-activations of all steps, as `RecurrentCell::apply_gates` takes them.
    Tensors gates;
    /// The state before each step.
    Tensors history;
    Tensor weight;
    Tensor projection;
    Tensor mask;
    /// The gradients of the layer's outputs. Only those of the last state are always defined.
    Tensors of_last;
    Tensor of_outputs;
    Tensors of_history;

    Tensors listed() const;
  };

  using RecurrencePass::RecurrencePass;

  Operands unpack(const Tensors& inputs) const;

  std::string_view name() const override { return "recurrence_gradient"; }
  TensorTypes output_types(const Tensors& inputs) const override;
  Tensors decompose(const Tensors& inputs) const override;
};

}  // namespace winesap
