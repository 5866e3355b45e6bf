#include "runtime/guard_state.hpp"

#include "graph/walk.hpp"
#include "platform/environment.hpp"
#include "winesap/ops/elementwise.hpp"
#include "winesap/ops/reductions.hpp"

namespace winesap {

bool wants_state_guard() {
  return environment_variable("WINESAP_GUARD_STATE").value_or("0") != "0";
}

void guard_state(compiler::Computation& computation) {
  Tensor sound;
  for (const Tensor& checked : pending_order(computation.outputs)) {
    const Node& node = node_of(checked);
    if (node.op != Op::CheckIndex || node.buffer) continue;
    // Going through the check itself means that no step is dropped without an error.
    const Tensor in_range = all(equal(checked, node.inputs[0]) | ~node.inputs[2]);
    sound = sound.defined() ? sound & in_range : in_range;
  }
  if (!sound.defined()) return;
  auto output = computation.outputs.end() - std::ssize(computation.overwritten_inputs);
  for (const compiler::BufferId input : computation.overwritten_inputs) {
    *output = where(sound, *output, computation.inputs[input]);
    ++output;
  }
}

}  // namespace winesap
