/// A recurrent layer in one direction. It and its gradient each decompose into a `scan`, so its
/// length may be a symbol.
#include "ops/composites/recurrence.hpp"

#include <utility>

#include "graph/shape.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "ops/composites/recurrence_nodes.hpp"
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

/// In the dtype of the state, or in that of autocast.
RecurrentWeights ready_to_multiply(RecurrentWeights weights, DType dtype) {
  for (Tensor* weight : {&weights.hidden, &weights.bias, &weights.projection}) {
    if (weight->defined()) *weight = autocast_narrow(astype(*weight, dtype));
  }
  return weights;
}

/// A composite's decomposition runs long after the caller's line, so it must not find a mistake.
void check_operands(const RecurrentCell& cell, const Recurrence::Operands& given) {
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
           cell.gate_count(), join(only_defined(given.listed()), ", ", [](const Tensor& x) {
             return to_string(x.shape());
           })));
}

template <class Pass>
Tensors apply_pass(const RecurrentCell& cell, bool reverse, const typename Pass::Operands& given) {
  const Tensors operands = given.listed();
  return apply_composite(Pass(cell, reverse, operands), only_defined(operands));
}

}  // namespace

RecurrencePass::RecurrencePass(const RecurrentCell& cell, bool reverse, const Tensors& operands)
    : cell_(cell), reverse_(reverse) {
  for (const Tensor& operand : operands) is_defined_.push_back(operand.defined() ? 1 : 0);
}

std::vector<Composite::Field> RecurrencePass::fields() const {
  const auto number = [](auto value) { return Size(static_cast<int>(value)); };
  return {{"cell", number(cell_.kind)},
          {"activation", number(cell_.activation)},
          {"gate_activation", number(cell_.gate_activation)},
          {"update_gate_first", number(cell_.update_gate_first)},
          {"reverse", number(reverse_)},
          {"defined", is_defined_}};
}

Tensors RecurrencePass::all_operands(const Tensors& inputs) const {
  Reader reader(inputs);
  Tensors operands;
  for (const int exists : is_defined_) operands.push_back(reader.one(exists != 0));
  return operands;
}

Tensors Recurrence::Operands::listed() const {
  return joined(state, {from_input, weights.hidden, weights.bias, weights.projection, mask});
}

Recurrence::Operands Recurrence::unpack(const Tensors& inputs) const {
  const Tensors operands = all_operands(inputs);
  Reader reader(operands);
  return {reader.many(cell().state_count()),
          reader.one(),
          {reader.one(), reader.one(), reader.one()},
          reader.one()};
}

TensorTypes Recurrence::output_types(const Tensors& inputs) const {
  const Operands given = unpack(inputs);
  TensorTypes types = types_of(given.state);
  for (const Tensor& part : joined({given.state[0]}, given.state)) {
    types.push_back({joined(Shape{given.from_input.length(0)}, part.shape()), part.dtype()});
  }
  return types;
}

Tensors Recurrence::decompose(const Tensors& inputs) const {
  const Operands given = unpack(inputs);
  const auto step = [&](const Tensors& state, const Tensors& rows) -> ScanResult {
    const Tensors next =
        advance(cell(), pre_activations(cell(), rows[0], state[0], given.weights), state,
                given.weights.projection, given.mask.defined() ? rows[1] : Tensor());
    return {{next.begin(), next.end() - 1}, joined({next.back()}, state)};
  };
  const ScanResult result =
      scan(step, given.state, only_defined({given.from_input, given.mask}), {.reverse = reverse()});
  return joined(result.carry, result.outputs);
}

// Only the recursion needs a loop: the gates are computed again by one large matmul before it, and
// the weight's gradient by another after it.
Tensors Recurrence::vjp(const VjpArguments& call) const {
  const Operands given = unpack(call.inputs);
  const RecurrentWeights& weights = given.weights;
  const std::size_t parts = given.state.size();
  const Tensors history(call.outputs.end() - std::ssize(given.state), call.outputs.end());
  Reader cotangent(call.cotangents);
  Tensors of_last = cotangent.many(parts);
  for (std::size_t i = 0; i < parts; ++i) {
    if (!of_last[i].defined()) of_last[i] = zeros_like(given.state[i]);
  }
  const Tensors pulled = apply_pass<RecurrenceGradient>(
      cell(), reverse(),
      {pre_activations(cell(), given.from_input, history[0], weights), history, weights.hidden,
       weights.projection, given.mask, of_last, cotangent.one(), cotangent.many(parts)});
  const auto from_hidden = [&](const Tensors& own) -> Tensors {
    return {gates_from_hidden(history[0], {own[0], weights.bias.defined() ? own[1] : Tensor()})};
  };
  const Tensors of_weights =
      winesap::vjp(from_hidden, only_defined({weights.hidden, weights.bias}), {pulled.back()})
          .gradients;

  Reader found(pulled);
  Tensors gradients = found.many(parts);
  const Tensor of_projection = found.one(weights.projection.defined());
  gradients.push_back(found.one());
  gradients = only_defined(joined(joined(gradients, of_weights), {of_projection}));
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    gradients[i] = astype(gradients[i], call.inputs[i].dtype());
  }
  gradients.resize(call.inputs.size());
  return gradients;
}

Tensors RecurrenceGradient::Operands::listed() const {
  return joined(joined(joined(gates, history), {weight, projection, mask}),
                joined(joined(of_last, {of_outputs}), of_history));
}

RecurrenceGradient::Operands RecurrenceGradient::unpack(const Tensors& inputs) const {
  const Tensors operands = all_operands(inputs);
  const std::size_t parts = cell().state_count();
  Reader reader(operands);
  return {reader.many(cell().kind == CellKind::GRU ? 2 : 1),
          reader.many(parts),
          reader.one(),
          reader.one(),
          reader.one(),
          reader.many(parts),
          reader.one(),
          reader.many(parts)};
}

TensorTypes RecurrenceGradient::output_types(const Tensors& inputs) const {
  const Operands given = unpack(inputs);
  TensorTypes types = types_of(given.of_last);
  if (given.projection.defined())
    types.push_back({given.projection.shape(), compute_type(given.projection.dtype())});
  for (const Tensor& part : given.gates) types.push_back({part.shape(), given.weight.dtype()});
  return types;
}

// The carries are the gradients of the state and of the projection.
Tensors RecurrenceGradient::decompose(const Tensors& inputs) const {
  const Operands given = unpack(inputs);
  const std::size_t parts = given.history.size();
  const bool projects = given.projection.defined();
  const auto step = [&](const Tensors& carry, const Tensors& rows) -> ScanResult {
    Reader row(rows);
    const Tensors sources =
        only_defined(joined(row.many(given.gates.size() + parts), {given.projection}));
    const Tensor mask = row.one(given.mask.defined());
    const Tensor of_output = given.of_outputs.defined() ? row.one() : zeros_like(carry[0]);
    const auto forward = [&](const Tensors& watched) {
      Reader source(watched);
      const Tensors own_gates = source.many(given.gates.size());
      const Tensors state = source.many(parts);
      return advance(cell(), own_gates, state, source.one(projects), mask);
    };
    const Tensors incoming = joined(Reader(carry).many(parts), {of_output});
    const Tensors found = winesap::vjp(forward, sources, incoming).gradients;

    Reader gradient(found);
    Tensors of_gates = gradient.many(given.gates.size());
    for (Tensor& part : of_gates) part = astype(part, given.weight.dtype());
    Tensors next = gradient.many(parts);
    const Tensor of_hidden = matmul(of_gates.back(), matrix_transpose(given.weight));
    next[0] = next[0] + astype(of_hidden, next[0].dtype());
    for (std::size_t i = 0; i < parts; ++i) {
      next[i] = sum_of_defined(next[i], row.one(given.of_history[i].defined()));
    }
    if (projects) next.push_back(carry.back() + gradient.one());
    return {next, of_gates};
  };
  Tensors last = given.of_last;
  if (projects) last.push_back(zeros_like(as_wide_floating(given.projection)));
  const Tensors sequences = joined(joined(given.gates, given.history),
                                   joined({given.mask, given.of_outputs}, given.of_history));
  const ScanResult result = scan(step, last, only_defined(sequences), {.reverse = !reverse()});
  return joined(result.carry, result.outputs);
}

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
  Recurrence::Operands operands{state, from_input, weights, mask};
  check_operands(cell, operands);
  const DType dtype = floating_dtype(state[0]);
  for (Tensor& part : operands.state) part = astype(part, dtype);
  operands.weights = ready_to_multiply(weights, dtype);
  const Tensors outputs = apply_pass<Recurrence>(cell, reverse, operands);
  return {outputs[state.size()], Reader(outputs).many(state.size())};
}

}  // namespace winesap
