/// A recurrent layer, or its gradient, as one kernel that is dispatched once for each time step.
///
/// A call has one result, [steps, samples, parts, units]. Each dispatch multiplies the row that the
/// one before has stored by the weights, applies the cell, and stores the next row. Forwards, the
/// parts are the state, and one more row holds the first state. Backwards, they are what
/// `cell_step_gradient` gives.
#include <algorithm>
#include <array>

#include "gpu/kernels/evaluation.hpp"
#include "gpu/kernels/native_access.hpp"
#include "gpu/kernels/recurrent_cell.hpp"
#include "gpu/kernels/recurrent_product.hpp"
#include "graph/shape.hpp"
#include "ops/composites/recurrence_nodes.hpp"
#include "winesap/ops.hpp"

namespace winesap::gpu::kernels {
namespace {

enum RecurrenceOption : std::uint8_t {
  kCellKind,
  kCellActivation,
  kGateActivation,
  kUpdateGateFirst,
  kIsBackward,
  /// Whether the last row is stored first.
  kDescends,
};

enum RecurrenceOperand : std::uint8_t {
  kStepWeight,
  kStepMask,
  /// Forwards, the input's part of the gates. Backwards, the first of the pre-activations.
  kStepGates,
  /// Forwards, the bias of the hidden state's part. Backwards, the last of the pre-activations.
  kStepHiddenGates,
  /// The first state, or the gradient of the last one. A state of one part is given twice.
  kStartHidden,
  kStartKept,
  /// Only backwards: the last part of the state before each step, and the outputs' gradient.
  kStepKept,
  kStepOfOutput,
};

/// The pre-activations that a cell takes for one unit.
int pre_activation_count(const RecurrentCell& cell) {
  return cell.gate_count() * (cell.kind == CellKind::GRU ? 2 : 1);
}

RecurrentCell cell_in(const KernelSpec& spec) {
  return {static_cast<CellKind>(spec.options[kCellKind]),
          static_cast<CellActivation>(spec.options[kCellActivation]),
          static_cast<CellActivation>(spec.options[kGateActivation]),
          spec.options[kUpdateGateFirst] != 0};
}

class RecurrenceWriter {
 public:
  explicit RecurrenceWriter(const Request& request)
      : group_(request.groups[0]),
        cell_(cell_in(group_.native)),
        is_backward_(group_.native.options[kIsBackward] != 0),
        descends_(group_.native.options[kDescends] != 0),
        writer_(request, is_backward_ ? "recurrence_gradient" : "recurrence",
                request.machine->group_threads()),
        code_(writer_.code()),
        product_(writer_, group_, group_.native_operands[kStepWeight],
                 is_backward_ ? 1 : cell_.gate_count(),
                 group_.columns * (is_backward_ ? cell_.gate_count() : 1)),
        frame_(product_.frame()),
        own_(product_.own()),
        rows_(writer_.extent(group_.rows).value),
        columns_(writer_.extent(group_.columns).value),
        parts_(is_backward_ ? pre_activation_count(cell_) + cell_.state_count()
                            : cell_.state_count()) {}

  LaunchKernel write() {
    const Value iteration = writer_.as_index(writer_.repeat(group_.batches));
    row_ = descends_ ? writer_.extent(group_.batches - 1).value - iteration : iteration;
    previous_row_ = descends_ ? row_ + 1 : row_ - 1;
    if (is_backward_) {
      step_backwards(equal(iteration, 0));
    } else {
      code_.branch(equal(iteration, 0), [&] { store(start()); }, [&] { step_forwards(); });
    }
    return writer_.finish(product_.group_count());
  }

 private:
  /// An operand at the thread's own point, for each of `count` gates.
  Values operand(RecurrenceOperand which, int count = 1) const {
    std::vector<Coordinate> gates;
    for (int gate = 0; gate < count; ++gate) gates.push_back(frame_.constant(gate));
    return Evaluation(group_, frame_, spread({own_}, compiler::kInner, gates))
        .values(group_.native_operands[which]);
  }

  Values start() const {
    const Values hidden = operand(kStartHidden);
    return cell_.state_count() == 1 ? hidden : joined(hidden, operand(kStartKept));
  }

  Value index_of(Value row, Value sample, int part, Value unit) const {
    return ((row * rows_ + sample) * parts_ + part) * columns_ + unit;
  }

  Values load_previous(Value sample, int part, Value first, int width) {
    const int buffer = writer_.buffer(group_.stores[0].buffer);
    const int lanes = std::min(width, writer_.vector_width(group_.columns));
    Values loaded;
    for (int place = 0; place < width; place += lanes) {
      const Value vector =
          code_.load(buffer, index_of(previous_row_, sample, part, first + place), lanes);
      for (int number = 0; number < lanes; ++number)
        loaded.push_back(convert(lane(vector, number), ir::kF32));
    }
    return loaded;
  }

  /// The state, or its gradient, is the last parts of a row.
  Values previous_state() {
    Values state;
    for (int part = parts_ - cell_.state_count(); part < parts_; ++part) {
      state.push_back(
          load_previous(own_[compiler::kRow].value, part, own_[compiler::kColumn].value, 1)[0]);
    }
    return state;
  }

  Values multiply_previous(int first_part) {
    return product_.multiply([&](Value sample, Value first, int width) {
      return load_previous(sample, first_part, first, width);
    });
  }

  void store(const Values& parts) {
    const compiler::BufferId id = group_.stores[0].buffer;
    const ir::Type stored{stored_element(writer_.buffer_dtype(id))};
    code_.when(is_real(own_), [&] {
      for (int part = 0; part < parts_; ++part) {
        const Value index =
            index_of(row_, own_[compiler::kRow].value, part, own_[compiler::kColumn].value);
        code_.store(writer_.buffer(id), index, convert(parts[part], stored));
      }
    });
  }

  // In both directions the cell's loads come first, so that the product hides their latency.
  void step_forwards() {
    own_[compiler::kBatch] = frame_.declare(descends_ ? row_ : previous_row_, group_.batches - 1);
    const Value is_running = operand(kStepMask)[0];
    Values gates = operand(kStepGates, cell_.gate_count());
    const Values bias = operand(kStepHiddenGates, cell_.gate_count());
    const Values state = previous_state();
    const Values sums = multiply_previous(0);
    for (std::size_t gate = 0; gate < sums.size(); ++gate) {
      const Value from_hidden = sums[gate] + bias[gate];
      if (cell_.kind == CellKind::GRU) {
        gates.push_back(from_hidden);
      } else {
        gates[gate] = gates[gate] + from_hidden;
      }
    }
    store(select_all(is_running, cell_step(cell_, gates, state.back()), state));
  }

  void step_backwards(Value is_first) {
    own_[compiler::kBatch] = frame_.declare(row_, group_.batches);
    const Value is_running = operand(kStepMask)[0];
    Values gates = operand(kStepGates, cell_.gate_count());
    if (cell_.kind == CellKind::GRU)
      gates = joined(gates, operand(kStepHiddenGates, cell_.gate_count()));
    const Value kept = operand(kStepKept)[0];
    const Value of_output = operand(kStepOfOutput)[0];
    const LocalValues carried(start());
    code_.when(~is_first, [&] {
      Values direct = previous_state();
      direct[0] =
          direct[0] + multiply_previous(pre_activation_count(cell_) - cell_.gate_count())[0];
      carried.set(direct);
    });
    Values of_next = carried.get();
    const Values if_skipped = joined(Values(gates.size(), code_.f32(0)), of_next);
    of_next[0] = of_next[0] + of_output;
    store(select_all(is_running, cell_step_gradient(cell_, gates, kept, of_next), if_skipped));
  }

  const compiler::Group& group_;
  RecurrentCell cell_;
  bool is_backward_;
  bool descends_;
  Writer writer_;
  ir::Builder& code_;
  RecurrentProduct product_;
  Frame frame_;
  Point own_;
  Value rows_;
  Value columns_;
  int parts_;
  Value row_;
  Value previous_row_;
};

/// Makes the call for one pass, with the batch as one axis.
class RecurrenceCall {
 public:
  /// `gates` is [steps, batch..., gates * units], and `state` a part of the state.
  RecurrenceCall(const RecurrencePass& pass, const Tensor& gates, const Tensor& state)
      : pass_(pass),
        gate_count_(pass.cell().gate_count()),
        steps_(gates.length(0)),
        units_(state.length(-1)),
        batch_(state.shape().begin(), state.shape().end() - 1),
        samples_(element_count(batch_)),
        dtype_(state.dtype()),
        device_(state.device()) {}

  Size steps() const { return steps_; }
  Size units() const { return units_; }

  /// A matmul reuses its loads better, which in a large step is worth a second launch.
  bool pays(const Machine& machine, const Tensor& weight) const {
    const Profile& profile = machine.profile;
    const bool has_units = has_tiles_for(machine, weight.dtype()) && machine.has_matrix_units();
    const double launches = has_units ? profile.recurrent.longest_step_launches_with_matrix_units
                                      : profile.recurrent.longest_step_launches;
    const double most = launches * profile.core.launch_cycles * profile.core.lanes *
                        machine.capabilities.compute_units;
    return dtype_ != DType::Float64 && steps_ > 0 && samples_ > 0 && units_ > 0 &&
           static_cast<double>((samples_ * element_count(weight)).estimate()) <= most;
  }

  Tensor by_gate(const Tensor& x) const {
    return reshape(x, {steps_, samples_, gate_count_, units_});
  }
  Tensor by_step(const Tensor& x) const {
    const Shape shape{steps_, samples_, units_};
    return x.defined() ? reshape(x, shape) : make_constant(0, shape, DType::Float32, device_);
  }

  /// `weight` is [gates, units, inner], and `others` follow the operands that both passes have.
  Tensor run(bool is_backward, const Tensor& weight, const Tensor& mask, const Tensors& gates,
             const Tensors& start, const Tensors& others) const {
    const RecurrentCell& cell = pass_.cell();
    const auto number = [](auto value) { return static_cast<std::int64_t>(value); };
    constexpr std::array kNames{"RNN",          "LSTM",          "GRU",
                                "RNN gradient", "LSTM gradient", "GRU gradient"};
    KernelCall call{
        .spec = {.family = "recurrence",
                 .name = kNames.at(number(cell.kind) + (is_backward ? 3 : 0)),
                 .options = {number(cell.kind), number(cell.activation),
                             number(cell.gate_activation), number(cell.update_gate_first),
                             number(is_backward), number(is_backward != pass_.reverse())},
                 .cost_axes = "brcc",
                 .cost_per_point = 2 * gate_count_,
                 .flops_per_point = 2 * gate_count_},
        .batches = is_backward ? steps_ : steps_ + 1,
        .rows = samples_,
        .columns = units_,
        .inner = cell.state_count() + (is_backward ? pre_activation_count(cell) : 0),
        .operand_axes = {"icr", "br", "bric", is_backward ? "bric" : "ic", "rc", "rc"},
        .results = {{"bric", dtype_}}};
    call.operand_axes.resize(call.operand_axes.size() + others.size(), "brc");
    const Shape state{samples_, units_};
    // Every step reads the weights again, so a copy that has the inner axis last soon pays.
    const bool copies = steps_.estimate() > 2;
    const Tensors operands{copies ? make_tensor({Op::Materialize, {weight}}) : weight,
                           running(mask),
                           gates.front(),
                           gates.back(),
                           reshape(start.front(), state),
                           reshape(start.back(), state)};
    return call_kernel(std::move(call), joined(operands, others))[0];
  }

  /// `count` parts from `part` on, of `rows` rows from `row` on: [rows, batch..., count * units].
  Tensor cut(const Tensor& result, Size row, Size rows, int part, int count = 1) const {
    const Strided start{{row, 0, part, 0}, Shape(4, 1)};
    return reshape(make_tensor({Op::Slice, {result}, start, {rows, samples_, count, units_}}),
                   joined(joined({rows}, batch_), {count * units_}));
  }

 private:
  Tensor running(const Tensor& mask) const {
    if (!mask.defined()) return make_constant(true, {steps_, samples_}, DType::Bool, device_);
    return reshape(broadcast_to(mask, joined(joined({steps_}, batch_), {1})), {steps_, samples_});
  }

  const RecurrencePass& pass_;
  int gate_count_;
  Size steps_;
  Size units_;
  Shape batch_;
  Size samples_;
  DType dtype_;
  Device device_;
};

}  // namespace

LaunchKernel write_recurrence(const Request& request) { return RecurrenceWriter(request).write(); }

// A projection would need a second launch in each step, which the decomposition has.
Tensors lower_recurrence(const Machine& machine, const Composite& composite,
                         const Tensors& inputs) {
  const auto& layer = static_cast<const Recurrence&>(composite);
  const auto [state, from_input, weights, mask] = layer.unpack(inputs);
  const RecurrenceCall call(layer, from_input, state[0]);
  if (weights.projection.defined() || !call.pays(machine, weights.hidden)) return {};
  const Size steps = call.steps();
  const Shape by_gate{layer.cell().gate_count(), call.units()};
  const Tensor bias = weights.bias.defined()
                          ? reshape(weights.bias, by_gate)
                          : make_constant(0, by_gate, DType::Float32, from_input.device());
  const Tensor weight = reshape(matrix_transpose(weights.hidden), joined(by_gate, {call.units()}));
  const Tensor states = call.run(false, weight, mask, {call.by_gate(from_input), bias}, state, {});

  const bool reverse = layer.reverse();
  Tensors last;
  Tensors history;
  for (int part = 0; part < std::ssize(state); ++part) {
    last.push_back(squeeze(call.cut(states, reverse ? Size(0) : steps, 1, part), 0));
    history.push_back(call.cut(states, reverse ? 1 : 0, steps, part));
  }
  const Tensor outputs = call.cut(states, reverse ? 0 : 1, steps, 0);
  return joined(joined(last, {mask.defined() ? where(mask, outputs, 0) : outputs}), history);
}

// Only a second derivative gives the history a gradient.
Tensors lower_recurrence_gradient(const Machine& machine, const Composite& composite,
                                  const Tensors& inputs) {
  const auto& pass = static_cast<const RecurrenceGradient&>(composite);
  const RecurrenceGradient::Operands given = pass.unpack(inputs);
  const RecurrenceCall call(pass, given.gates[0], given.of_last[0]);
  if (given.projection.defined() || std::ranges::any_of(given.of_history, &Tensor::defined) ||
      !call.pays(machine, given.weight))
    return {};
  const Tensor rows =
      call.run(true, expand_dims(given.weight, 0), given.mask,
               {call.by_gate(given.gates.front()), call.by_gate(given.gates.back())}, given.of_last,
               {call.by_step(given.history.back()), call.by_step(given.of_outputs)});

  const int gates = pass.cell().gate_count();
  const int first_state = pre_activation_count(pass.cell());
  const Size last_row = pass.reverse() ? call.steps() - 1 : Size(0);
  const auto at_end = [&](int part, int count) {
    return squeeze(call.cut(rows, last_row, 1, part, count), 0);
  };
  Tensors found;
  for (int part = 0; part < std::ssize(given.of_last); ++part)
    found.push_back(at_end(first_state + part, 1));
  const DType dtype = given.weight.dtype();
  const Tensor of_hidden =
      matmul(astype(at_end(first_state - gates, gates), dtype), matrix_transpose(given.weight));
  found[0] = found[0] + astype(of_hidden, found[0].dtype());
  for (int part = 0; part < first_state; part += gates)
    found.push_back(astype(call.cut(rows, 0, call.steps(), part, gates), dtype));
  return found;
}

}  // namespace winesap::gpu::kernels
