/// Recurrent layers, with PyTorch's equations, gate order and parameter names. Each layer and
/// direction is one loop, so one compiled program serves sequences of many lengths.
#pragma once

#include <optional>

#include "winesap/nn/module.hpp"

namespace winesap::nn {

enum class RNNMode : std::uint8_t { Tanh, ReLU, LSTM, GRU };

struct RNNOptions {
  std::int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  /// On the output of each layer but the last, in training.
  double dropout = 0;
  bool bidirectional = false;
  /// For an LSTM: if not 0, the hidden state is projected down to this many features.
  std::int64_t proj_size = 0;
};

/// Of one layer in one direction. The last three may be undefined.
struct RNNWeights {
  Tensor weight_ih;
  Tensor weight_hh;
  Tensor bias_ih = {};
  Tensor bias_hh = {};
  Tensor weight_hr = {};
};

struct RNNResult {
  /// The last layer's hidden state at each time, laid out as the input is.
  Tensor output;
  /// The last hidden state and, for an LSTM, cell state: [layers * directions, batch, features].
  Tensors state;
};

namespace functional {

/// One step on `input` [batch, features] or [features]. `state` holds the hidden state and, for an
/// LSTM, the cell state. Left empty, it is zeros.
Tensors rnn_cell(RNNMode mode, const Tensor& input, const Tensors& state,
                 const RNNWeights& weights);

/// Runs `input` [time, batch, features] or [time, features] through `weights`, which has an entry
/// for each direction of each layer. With `lengths` [batch], each sequence ends at its own length,
/// as a packed one does in PyTorch: its later outputs are zeros and its state stays.
RNNResult rnn(RNNMode mode, const Tensor& input, const Tensors& state,
              const std::vector<RNNWeights>& weights, const RNNOptions& options, bool training,
              const Tensor& lengths = {});

}  // namespace functional

/// The parameters of a recurrent network, drawn as PyTorch draws them, under names such as
/// "weight_hh_l1_reverse".
NamedVariables make_rnn_parameters(RNNMode mode, std::int64_t input_size, std::int64_t hidden_size,
                                   const RNNOptions& options);

class RNN : public Module {
 public:
  RNN(std::int64_t input_size, std::int64_t hidden_size, const RNNOptions& options = {},
      RNNMode mode = RNNMode::Tanh);

  /// See `functional::rnn`.
  RNNResult operator()(const Tensor& input, const Tensors& state = {},
                       const Tensor& lengths = {}) const;

 private:
  RNNMode mode_;
  RNNOptions options_;
};

struct LSTM : RNN {
  LSTM(std::int64_t input_size, std::int64_t hidden_size, const RNNOptions& options = {})
      : RNN(input_size, hidden_size, options, RNNMode::LSTM) {}
};

struct GRU : RNN {
  GRU(std::int64_t input_size, std::int64_t hidden_size, const RNNOptions& options = {})
      : RNN(input_size, hidden_size, options, RNNMode::GRU) {}
};

}  // namespace winesap::nn
