/// A recurrent layer in one direction. It decomposes into a `scan`, so its length may be a symbol.
#include "ops/composites/recurrence.hpp"

#include <utility>

#include "graph/composite.hpp"
#include "graph/shape.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor activate(CellActivation activation, const Tensor& x) {
  switch (activation) {
    case CellActivation::Tanh: return tanh(x);
    case CellActivation::ReLU: return rectified(x);
    case CellActivation::Sigmoid: return logistic(x);
    case CellActivation::HardSigmoid: return clip(x + 3, 0, 6) / 6;
    default: return x;
  }
}

Tensors only_defined(Tensors tensors) {
  std::erase_if(tensors, [](const Tensor& x) { return !x.defined(); });
  return tensors;
}

Tensor sum_of_defined(const Tensor& x, const Tensor& other) {
  return other.defined() ? x + other : x;
}

/// In the weight's dtype, which autocast may have narrowed.
Tensor times_weight(const Tensor& x, const Tensor& weight) {
  return matmul(astype(x, weight.dtype()), weight);
}

Tensor gates_from_hidden(const Tensor& hidden, const RecurrentWeights& weights) {
  return sum_of_defined(times_weight(hidden, weights.hidden), weights.bias);
}

/// What `apply_gates` takes, for one step or for all at once.
Tensors pre_activations(const RecurrentCell& cell, const Tensor& from_input, const Tensor& hidden,
                        const RecurrentWeights& weights) {
  const Tensor outer = as_wide_floating(from_input);
  const Tensor inner = as_wide_floating(gates_from_hidden(hidden, weights));
  return cell.kind == CellKind::GRU ? Tensors{outer, inner} : Tensors{outer + inner};
}

/// The next state, and then the step's output.
Tensors advance(const RecurrentCell& cell, const Tensors& gates, const Tensors& state,
                const Tensor& projection, const Tensor& mask) {
  Tensors next = cell.apply_gates(gates, state);
  if (projection.defined()) next[0] = times_weight(next[0], projection);
  for (Tensor& part : next) part = astype(part, state[0].dtype());
  if (!mask.defined()) return joined(next, {next[0]});
  for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(mask, next[i], state[i]);
  return joined(next, {where(mask, next[0], 0)});
}

/// Hands out a list in parts.
class Reader {
 public:
  explicit Reader(const Tensors& tensors) : next_(tensors.begin()) {}
  Tensor one(bool exists = true) { return exists ? *next_++ : Tensor(); }
  Tensors many(std::size_t count) {
    const auto first = std::exchange(next_, next_ + static_cast<std::ptrdiff_t>(count));
    return {first, next_};
  }

 private:
  Tensors::const_iterator next_;
};

struct Operands {
  Tensors state;
  Tensor from_input;
  RecurrentWeights weights;
  Tensor mask;

  Tensors listed() const {
    return only_defined(
        joined(state, {from_input, weights.hidden, weights.bias, weights.projection, mask}));
  }
};

/// Its outputs are the last state, the hidden state after each step, and the state before each
/// step, which only the derivative reads.
class Recurrence final : public Composite {
 public:
  Recurrence(const RecurrentCell& cell, const Operands& operands, bool reverse)
      : cell_(cell),
        state_count_(operands.state.size()),
        has_bias_(operands.weights.bias.defined()),
        has_projection_(operands.weights.projection.defined()),
        has_mask_(operands.mask.defined()),
        reverse_(reverse) {}

  std::string_view name() const override { return "recurrence"; }

  std::vector<Field> fields() const override {
    const auto number = [](auto value) { return Size(static_cast<int>(value)); };
    return {{"cell", number(cell_.kind)},
            {"activation", number(cell_.activation)},
            {"gate_activation", number(cell_.gate_activation)},
            {"update_gate_first", number(cell_.update_gate_first)},
            {"bias", number(has_bias_)},
            {"projection", number(has_projection_)},
            {"mask", number(has_mask_)},
            {"reverse", number(reverse_)}};
  }

  TensorTypes output_types(const Tensors& inputs) const override {
    const Operands given = unpack(inputs);
    TensorTypes types;
    for (const Tensor& part : given.state) types.push_back(type_of(part));
    for (const Tensor& part : joined({given.state[0]}, given.state)) {
      types.push_back({joined(Shape{given.from_input.length(0)}, part.shape()), part.dtype()});
    }
    return types;
  }

  Tensors decompose(const Tensors& inputs) const override {
    const Operands given = unpack(inputs);
    const auto step = [&](const Tensors& state, const Tensors& rows) -> ScanResult {
      const Tensors next = advance(cell_, pre_activations(cell_, rows[0], state[0], given.weights),
                                   state, given.weights.projection, has_mask_ ? rows[1] : Tensor());
      return {{next.begin(), next.end() - 1}, joined({next.back()}, state)};
    };
    const ScanResult result = scan(step, given.state, only_defined({given.from_input, given.mask}),
                                   {.reverse = reverse_});
    return joined(result.carry, result.outputs);
  }

  // Backpropagation through time. Only the recursion needs the loop: the gates are computed again
  // by one large matmul before it, and the weight's gradient by another after it.
  Tensors vjp(const VjpArguments& call) const override {
    const Operands given = unpack(call.inputs);
    const Tensors history(call.outputs.end() - std::ssize(given.state), call.outputs.end());
    const ScanResult pulled = pull_through_time(given, history, call.cotangents);
    const auto from_hidden = [&](const Tensors& weights) -> Tensors {
      return {gates_from_hidden(history[0], {weights[0], has_bias_ ? weights[1] : Tensor()})};
    };
    const Tensors of_weights =
        winesap::vjp(from_hidden, only_defined({given.weights.hidden, given.weights.bias}),
                     {pulled.outputs.back()})
            .gradients;

    Reader carried(pulled.carry);
    Tensors gradients = joined(joined(carried.many(state_count_), {pulled.outputs[0]}), of_weights);
    if (has_projection_) gradients.push_back(carried.one());
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      gradients[i] = astype(gradients[i], call.inputs[i].dtype());
    }
    gradients.resize(call.inputs.size());
    return gradients;
  }

 private:
  Operands unpack(const Tensors& inputs) const {
    Reader reader(inputs);
    return {reader.many(state_count_),
            reader.one(),
            {reader.one(), reader.one(has_bias_), reader.one(has_projection_)},
            reader.one(has_mask_)};
  }

  /// The carries are the gradients of the state and of the projection. The stacked results are
  /// those of the pre-activations.
  ScanResult pull_through_time(const Operands& given, const Tensors& history,
                               const Tensors& cotangents) const {
    const Tensor& projection = given.weights.projection;
    const Tensors gates = pre_activations(cell_, given.from_input, history[0], given.weights);
    const Tensors of_rows(cotangents.begin() + std::ssize(history), cotangents.end());
    const auto step = [&](const Tensors& carry, const Tensors& rows) -> ScanResult {
      Reader row(rows);
      const Tensors sources =
          only_defined(joined(row.many(gates.size() + state_count_), {projection}));
      const Tensor mask = row.one(has_mask_);
      const Tensor of_output = of_rows[0].defined() ? row.one() : zeros_like(carry[0]);
      const auto forward = [&](const Tensors& watched) {
        Reader source(watched);
        const Tensors own_gates = source.many(gates.size());
        const Tensors state = source.many(state_count_);
        return advance(cell_, own_gates, state, source.one(has_projection_), mask);
      };
      const Tensors incoming = joined(Reader(carry).many(state_count_), {of_output});
      const Tensors found = winesap::vjp(forward, sources, incoming).gradients;

      Reader gradient(found);
      Tensors of_gates = gradient.many(gates.size());
      for (Tensor& part : of_gates) part = astype(part, given.weights.hidden.dtype());
      Tensors next = gradient.many(state_count_);
      const Tensor of_hidden = matmul(of_gates.back(), matrix_transpose(given.weights.hidden));
      next[0] = next[0] + astype(of_hidden, next[0].dtype());
      for (std::size_t i = 0; i < state_count_; ++i) {
        next[i] = sum_of_defined(next[i], row.one(of_rows[i + 1].defined()));
      }
      if (has_projection_) next.push_back(carry.back() + gradient.one());
      return {next, of_gates};
    };
    Tensors last;
    for (std::size_t i = 0; i < state_count_; ++i) {
      last.push_back(cotangents[i].defined() ? cotangents[i] : zeros_like(given.state[i]));
    }
    if (has_projection_) last.push_back(zeros_like(as_wide_floating(projection)));
    return scan(step, last,
                only_defined(joined(joined(gates, history), joined({given.mask}, of_rows))),
                {.reverse = !reverse_});
  }

  RecurrentCell cell_;
  std::size_t state_count_;
  bool has_bias_;
  bool has_projection_;
  bool has_mask_;
  bool reverse_;
};

/// In the dtype of the state, or in that of autocast.
RecurrentWeights ready_to_multiply(RecurrentWeights weights, DType dtype) {
  for (Tensor* weight : {&weights.hidden, &weights.bias, &weights.projection}) {
    if (weight->defined()) *weight = autocast_narrow(astype(*weight, dtype));
  }
  return weights;
}

/// A composite's decomposition runs long after the caller's line, so it must not find a mistake.
void check_operands(const RecurrentCell& cell, const Operands& given) {
  const auto fits = [&] {
    const auto& [state, from_input, weights, mask] = given;
    if (from_input.ndim() < 2 || weights.hidden.ndim() != 2) return false;
    const Size width = from_input.length(-1);
    const Size hidden = width / cell.gate_count();
    const Size features = weights.hidden.length(0);
    const Shape batch(from_input.shape().begin() + 1, from_input.shape().end() - 1);
    const bool has_cell = cell.kind == CellKind::LSTM;
    return hidden * cell.gate_count() == width && weights.hidden.length(1) == width &&
           (!weights.bias.defined() || weights.bias.shape() == Shape{width}) &&
           (weights.projection.defined()
                ? has_cell && weights.projection.shape() == Shape{hidden, features}
                : features == hidden) &&
           state.size() == (has_cell ? 2 : 1) && state[0].shape() == joined(batch, {features}) &&
           (!has_cell || state[1].shape() == joined(batch, {hidden}));
  };
  if (fits()) return;
  throw ShapeError(
      text("a recurrent layer of {} gates got a state, gates from its input, and weights that do "
           "not fit each other: {}",
           cell.gate_count(),
           join(given.listed(), ", ", [](const Tensor& x) { return to_string(x.shape()); })));
}

}  // namespace

int RecurrentCell::gate_count() const {
  if (kind == CellKind::LSTM) return 4;
  return kind == CellKind::GRU ? 3 : 1;
}

Tensors RecurrentCell::apply_gates(const Tensors& gates, const Tensors& state) const {
  const auto part = [this](const Tensor& x, int number) {
    return equal_part(x, gate_count(), number);
  };
  if (kind == CellKind::Plain) return {activate(activation, gates[0])};
  if (kind == CellKind::GRU) {
    const auto gate = [&](int number) {
      return activate(gate_activation, part(gates[0], number) + part(gates[1], number));
    };
    const Tensor reset = gate(update_gate_first ? 1 : 0);
    const Tensor update = gate(update_gate_first ? 0 : 1);
    const Tensor candidate = activate(activation, part(gates[0], 2) + reset * part(gates[1], 2));
    return {candidate + update * (state.back() - candidate)};
  }
  const Tensor input_gate = activate(gate_activation, part(gates[0], 0));
  const Tensor forget_gate = activate(gate_activation, part(gates[0], 1));
  const Tensor cell_gate = activate(activation, part(gates[0], 2));
  const Tensor output_gate = activate(gate_activation, part(gates[0], 3));
  const Tensor cell = forget_gate * state.back() + input_gate * cell_gate;
  return {output_gate * activate(activation, cell), cell};
}

Tensors recurrent_step(const RecurrentCell& cell, const Tensor& from_input, const Tensors& state,
                       const RecurrentWeights& weights) {
  check_operands(cell, {state, expand_dims(from_input, 0), weights, {}});
  const RecurrentWeights ready = ready_to_multiply(weights, state[0].dtype());
  Tensors next = advance(cell, pre_activations(cell, from_input, state[0], ready), state,
                         ready.projection, {});
  next.pop_back();
  return next;
}

RecurrenceResult recurrence(const RecurrentCell& cell, const Tensor& from_input,
                            const Tensors& state, const RecurrentWeights& weights,
                            const Tensor& mask, bool reverse) {
  Operands operands{state, from_input, weights, mask};
  check_operands(cell, operands);
  const DType dtype = floating_dtype(state[0]);
  for (Tensor& part : operands.state) part = astype(part, dtype);
  operands.weights = ready_to_multiply(weights, dtype);
  const Tensors outputs = apply_composite(Recurrence(cell, operands, reverse), operands.listed());
  return {outputs[state.size()], Reader(outputs).many(state.size())};
}

}  // namespace winesap
