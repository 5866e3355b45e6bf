/// PyTorch's recurrent layers, on the composite `recurrence`. One large matmul projects the inputs
/// of all time steps before it.
#include "winesap/nn/recurrent.hpp"

#include <cmath>

#include "graph/checks.hpp"
#include "graph/shape.hpp"
#include "nn/options.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "ops/composites/recurrence.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::nn {
namespace {

RecurrentCell cell_of(RNNMode mode) {
  if (mode == RNNMode::LSTM) return {CellKind::LSTM};
  if (mode == RNNMode::GRU) return {CellKind::GRU};
  return {CellKind::Plain, mode == RNNMode::Tanh ? CellActivation::Tanh : CellActivation::ReLU};
}

std::int64_t gate_count(RNNMode mode) { return cell_of(mode).gate_count(); }

std::string_view rnn_name(RNNMode mode) {
  if (mode == RNNMode::LSTM) return "LSTM";
  return mode == RNNMode::GRU ? "GRU" : "RNN";
}

/// The checked weights of one layer in one direction.
class Direction {
 public:
  Direction(RNNMode mode, const RNNWeights& weights) : mode_(mode), weights_(weights) {
    const Tensor& recurrent = weights.weight_hh;
    if (recurrent.ndim() != 2 || recurrent.length(0) % gate_count(mode) != 0 ||
        weights.weight_ih.ndim() != 2 || weights.weight_ih.length(0) != recurrent.length(0)) {
      throw ShapeError(text("{}: the weights {} and {} must both be [{} * hidden size, features]",
                            rnn_name(mode), to_string(weights.weight_ih.shape()),
                            to_string(recurrent.shape()), gate_count(mode)));
    }
    hidden_size_ = recurrent.length(0) / gate_count(mode);
  }

  /// `state` in the dtype to compute in, or zeros, of the shape [leading..., features].
  Tensors initial_state(const Tensor& input, const Tensors& state, const Shape& leading) const {
    const DType dtype = promote_types(autocast_wide(input).dtype(), weights_.weight_hh.dtype());
    std::vector<Shape> shapes{joined(leading, {weights_.weight_hh.length(1)})};
    if (mode_ == RNNMode::LSTM) shapes.push_back(joined(leading, {hidden_size_}));
    std::vector<Shape> given;
    for (const Tensor& part : state) given.push_back(part.shape());
    if (!state.empty() && given != shapes) {
      const auto describe = [](const Shape& shape) { return to_string(shape); };
      throw ShapeError(text("{}: the state is ({}), but the input {} needs ({})", rnn_name(mode_),
                            join(given, ", ", describe), to_string(input.shape()),
                            join(shapes, ", ", describe)));
    }
    Tensors parts;
    for (const Shape& shape : shapes) {
      parts.push_back(state.empty() ? make_constant(0, shape, dtype, input.device())
                                    : astype(state[parts.size()], dtype));
    }
    return parts;
  }

  /// The part of the gates that does not depend on the state.
  Tensor project(const Tensor& input) const {
    if (input.length(-1) != weights_.weight_ih.length(1)) {
      throw ShapeError(text("{}: the input has {} features, but the layer takes {}",
                            rnn_name(mode_), input.length(-1), weights_.weight_ih.length(1)));
    }
    Tensor bias = weights_.bias_ih;
    if (mode_ != RNNMode::GRU && weights_.bias_hh.defined()) {
      bias = bias.defined() ? bias + weights_.bias_hh : weights_.bias_hh;
    }
    return functional::linear(input, weights_.weight_ih, bias);
  }

  /// Only a GRU keeps its two biases apart.
  RecurrentWeights recurrent_weights() const {
    const Tensor& projection = weights_.weight_hr;
    return {matrix_transpose(weights_.weight_hh),
            mode_ == RNNMode::GRU ? weights_.bias_hh : Tensor(),
            projection.defined() ? matrix_transpose(projection) : projection};
  }

 private:
  RNNMode mode_;
  const RNNWeights& weights_;
  Size hidden_size_ = 0;
};

/// [time, batch..., 1]: whether each sequence is still going. Undefined without lengths.
Tensor running_mask(std::string_view name, const Tensor& sequence, const Tensor& lengths) {
  if (!lengths.defined()) return {};
  const Shape batch(sequence.shape().begin() + 1, sequence.shape().end() - 1);
  if (lengths.shape() != batch || !is_integer(lengths.dtype())) {
    throw ShapeError(text("{}: the lengths are {}{}, but must be integers of shape {}", name,
                          to_string(lengths.dtype()), to_string(lengths.shape()),
                          to_string(batch)));
  }
  const Tensor wide = astype(lengths, DType::Int64);
  const Tensor ends =
      checked(lengths, where((wide < 0) | (wide > sequence.length(0)), wide, 0),
              {text("{}: the length {{}} is out of range; each must be from 0 to {{limit}}", name),
               true, sequence.length(0)});
  return positions_along(sequence, 0, DType::Int32) < expand_dims(ends, -1);
}

}  // namespace

Tensors functional::rnn_cell(RNNMode mode, const Tensor& input, const Tensors& state,
                             const RNNWeights& weights) {
  if (input.ndim() != 1 && input.ndim() != 2) {
    throw ShapeError(text("{}: the input of a cell is {}, but must be [batch, features]",
                          rnn_name(mode), to_string(input.shape())));
  }
  const Direction layer(mode, weights);
  const Shape batch(input.shape().begin(), input.shape().end() - 1);
  return recurrent_step(cell_of(mode), layer.project(input),
                        layer.initial_state(input, state, batch), layer.recurrent_weights());
}

RNNResult functional::rnn(RNNMode mode, const Tensor& input, const Tensors& state,
                          const std::vector<RNNWeights>& weights, const RNNOptions& options,
                          bool training, const Tensor& lengths) {
  const std::string_view name = rnn_name(mode);
  const std::int64_t directions = options.bidirectional ? 2 : 1;
  const std::int64_t count = at_least(name, "num_layers", options.num_layers, 1) * directions;
  if (std::ssize(weights) != count) {
    throw UsageError(text("{}: got {} sets of weights for {} layers and directions", name,
                          weights.size(), count));
  }
  if (input.ndim() != 2 && input.ndim() != 3) {
    throw ShapeError(text("{}: the input is {}, but must be [{}, features]", name,
                          to_string(input.shape()),
                          options.batch_first ? "batch, time" : "time, batch"));
  }
  const int time_axis = options.batch_first ? input.ndim() - 2 : 0;
  Tensor sequence = moveaxis(input, time_axis, 0);
  const Tensor running = running_mask(name, sequence, lengths);
  const Shape leading =
      with_length({sequence.shape().begin(), sequence.shape().end() - 1}, 0, count);
  const Tensors initial = Direction(mode, weights[0]).initial_state(input, state, leading);

  std::vector<Tensors> finals(initial.size());
  for (std::int64_t first = 0; first < count; first += directions) {
    if (first > 0) sequence = dropout(sequence, options.dropout, training);
    // Padding may hold anything, and a NaN in it would reach the gradient of the weights.
    if (running.defined()) sequence = where(running, sequence, 0);
    Tensors outputs;
    for (std::int64_t place = first; place < first + directions; ++place) {
      Tensors own;
      for (const Tensor& part : initial)
        own.push_back(squeeze(slice(part, 0, place, place + 1), 0));
      const Direction layer(mode, weights[place]);
      const RecurrenceResult result = recurrence(cell_of(mode), layer.project(sequence), own,
                                                 layer.recurrent_weights(), running, place > first);
      outputs.push_back(result.outputs);
      for (std::size_t i = 0; i < finals.size(); ++i) finals[i].push_back(result.state[i]);
    }
    sequence = concat(outputs, -1);
  }
  RNNResult result{moveaxis(sequence, 0, time_axis), {}};
  for (const Tensors& parts : finals) result.state.push_back(stack(parts));
  return result;
}

NamedVariables make_rnn_parameters(RNNMode mode, std::int64_t input_size, std::int64_t hidden_size,
                                   const RNNOptions& options) {
  const std::string_view name = rnn_name(mode);
  at_least(name, "input_size", input_size, 1);
  at_least(name, "num_layers", options.num_layers, 1);
  fraction(name, "dropout", options.dropout);
  const std::int64_t gates = gate_count(mode) * at_least(name, "hidden_size", hidden_size, 1);
  const bool projects = at_least(name, "proj_size", options.proj_size, 0) > 0;
  if (projects && (mode != RNNMode::LSTM || options.proj_size >= hidden_size)) {
    throw UsageError(text("{}: proj_size is for an LSTM, and must be below hidden_size", name));
  }
  const std::int64_t output_size = projects ? options.proj_size : hidden_size;
  const double bound = 1 / std::sqrt(static_cast<double>(hidden_size));
  const std::int64_t directions = options.bidirectional ? 2 : 1;

  NamedVariables parameters;
  for (std::int64_t place = 0; place < options.num_layers * directions; ++place) {
    const auto draw = [&](std::string_view stem, const Shape& shape) {
      parameters.emplace_back(
          text("{}_l{}{}", stem, place / directions, place % directions == 1 ? "_reverse" : ""),
          Variable(random::uniform(shape, -bound, bound)));
    };
    draw("weight_ih", {gates, place < directions ? input_size : output_size * directions});
    draw("weight_hh", {gates, output_size});
    if (options.bias) draw("bias_ih", {gates});
    if (options.bias) draw("bias_hh", {gates});
    if (projects) draw("weight_hr", {output_size, hidden_size});
  }
  return parameters;
}

RNN::RNN(std::int64_t input_size, std::int64_t hidden_size, const RNNOptions& options, RNNMode mode)
    : mode_(mode), options_(options) {
  for (const auto& [name, variable] : make_rnn_parameters(mode, input_size, hidden_size, options)) {
    register_parameter(name, variable);
  }
}

RNNResult RNN::operator()(const Tensor& input, const Tensors& state, const Tensor& lengths) const {
  const Variables variables = parameters();
  auto next = variables.begin();
  const auto read = [&](bool exists) { return exists ? (next++)->value() : Tensor(); };
  std::vector<RNNWeights> weights;
  while (std::ssize(weights) < options_.num_layers * (options_.bidirectional ? 2 : 1)) {
    weights.push_back({read(true), read(true), read(options_.bias), read(options_.bias),
                       read(options_.proj_size > 0)});
  }
  return functional::rnn(mode_, input, state, weights, options_, training(), lengths);
}

}  // namespace winesap::nn
