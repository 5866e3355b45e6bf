#include "gpu/kernels/recurrent_cell.hpp"

#include <utility>

#include "gpu/kernels/maths.hpp"

namespace winesap::gpu::kernels {
namespace {

/// An activation at one argument.
class Activated {
 public:
  Activated(CellActivation activation, Value x) : value(x), slope_(x.builder->f32(1)) {
    is_flat_ = x.builder->constant(ir::kBool, false);
    if (activation == CellActivation::Tanh) {
      value = maths::tanh(x);
      slope_ = 1 - value * value;
    } else if (activation == CellActivation::Sigmoid) {
      const Value decay = maths::exp(-abs(x));
      const Value larger_part = maths::divide(slope_, 1 + decay);
      value = select(x > 0, larger_part, decay * larger_part);
      slope_ = decay * larger_part * larger_part;
    } else if (activation == CellActivation::ReLU) {
      is_flat_ = x <= 0;
      value = select(is_flat_, 0, x);
    } else if (activation == CellActivation::HardSigmoid) {
      const Value raised = x + 3;
      is_flat_ = (raised < 0) | (raised > 6);
      value = select(raised < 0, 0, select(raised > 6, 1, raised / 6));
      slope_ = x.builder->f32(1.0 / 6);
    }
  }

  /// The gradient of the argument, from that of `value`.
  Value pull(Value gradient) const { return select(is_flat_, 0, gradient * slope_); }

  Value value;

 private:
  Value slope_;
  Value is_flat_;
};

struct LstmUnit {
  LstmUnit(const RecurrentCell& cell, const Values& gates, Value kept)
      : input(cell.gate_activation, gates[0]),
        forget(cell.gate_activation, gates[1]),
        candidate(cell.activation, gates[2]),
        output(cell.gate_activation, gates[3]),
        state(forget.value * kept + input.value * candidate.value),
        squashed(cell.activation, state) {}

  Activated input;
  Activated forget;
  Activated candidate;
  Activated output;
  Value state;
  Activated squashed;
};

struct GruUnit {
  GruUnit(const RecurrentCell& cell, const Values& gates)
      : reset(gate(cell, gates, cell.update_gate_first ? 1 : 0)),
        update(gate(cell, gates, cell.update_gate_first ? 0 : 1)),
        candidate(cell.activation, gates[2] + reset.value * gates[5]) {}

  static Activated gate(const RecurrentCell& cell, const Values& gates, std::size_t number) {
    return {cell.gate_activation, gates[number] + gates[3 + number]};
  }

  Activated reset;
  Activated update;
  Activated candidate;
};

}  // namespace

Values cell_step(const RecurrentCell& cell, const Values& gates, Value kept) {
  if (cell.kind == CellKind::Plain) return {Activated(cell.activation, gates[0]).value};
  if (cell.kind == CellKind::GRU) {
    const GruUnit unit(cell, gates);
    return {unit.candidate.value + unit.update.value * (kept - unit.candidate.value)};
  }
  const LstmUnit unit(cell, gates, kept);
  return {unit.output.value * unit.squashed.value, unit.state};
}

Values cell_step_gradient(const RecurrentCell& cell, const Values& gates, Value kept,
                          const Values& of_next) {
  const Value of_hidden = of_next[0];
  const Value zero = of_hidden.builder->f32(0);
  if (cell.kind == CellKind::Plain)
    return {Activated(cell.activation, gates[0]).pull(of_hidden), zero};
  if (cell.kind == CellKind::GRU) {
    const GruUnit unit(cell, gates);
    const Value of_kept = of_hidden * unit.update.value;
    const Value of_new = unit.candidate.pull(of_hidden - of_kept);
    Value first = unit.reset.pull(of_new * gates[5]);
    Value second = unit.update.pull(of_hidden * (kept - unit.candidate.value));
    if (cell.update_gate_first) std::swap(first, second);
    return {first, second, of_new, first, second, of_new * unit.reset.value, of_kept};
  }
  const LstmUnit unit(cell, gates, kept);
  const Value of_state = of_next[1] + unit.squashed.pull(of_hidden * unit.output.value);
  return {unit.input.pull(of_state * unit.candidate.value),
          unit.forget.pull(of_state * kept),
          unit.candidate.pull(of_state * unit.input.value),
          unit.output.pull(of_hidden * unit.squashed.value),
          zero,
          of_state * unit.forget.value};
}

}  // namespace winesap::gpu::kernels
