/// The equations of the LSTM, the GRU and the plain RNN, which every front end maps onto.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

enum class CellKind : std::uint8_t { Plain, LSTM, GRU };
enum class CellActivation : std::uint8_t { Linear, Tanh, ReLU, Sigmoid, HardSigmoid };

/// The gates lie side by side along the last axis. An LSTM's are input, forget, cell and output,
/// and its state is {hidden, cell}. A GRU's are reset, update and new.
struct RecurrentCell {
  CellKind kind = CellKind::Plain;
  CellActivation activation = CellActivation::Tanh;
  CellActivation gate_activation = CellActivation::Sigmoid;
  /// Keras puts a GRU's update gate before its reset gate.
  bool update_gate_first = false;

  int gate_count() const;
  int state_count() const { return kind == CellKind::LSTM ? 2 : 1; }

  /// The next state, in at least 32 bits. `gates` are the pre-activations: for a GRU those from the
  /// input and those from the hidden state, and otherwise their sum. It reads only `state.back()`.
  Tensors apply_gates(const Tensors& gates, const Tensors& state) const;
};

/// What a step multiplies its state by. The last two may be undefined.
struct RecurrentWeights {
  Tensor hidden;           ///< [state features, gates * hidden size]
  Tensor bias = {};        ///< [gates * hidden size]
  Tensor projection = {};  ///< [hidden size, state features]
};

/// One step. `from_input` [batch..., gates * hidden size] is the input's part of the gates. The
/// next state has the dtype of the given one.
Tensors recurrent_step(const RecurrentCell& cell, const Tensor& from_input, const Tensors& state,
                       const RecurrentWeights& weights);

struct RecurrenceResult {
  /// The hidden state after each step.
  Tensor outputs;
  Tensors state;
};

/// A step for each row of `from_input` [time, batch..., gates * hidden size], as one composite
/// node. Where `mask` [time, batch..., 1] is false, the state stays and the output is zero.
RecurrenceResult recurrence(const RecurrentCell& cell, const Tensor& from_input,
                            const Tensors& state, const RecurrentWeights& weights,
                            const Tensor& mask = {}, bool reverse = false);

}  // namespace winesap
