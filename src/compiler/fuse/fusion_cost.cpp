#include "compiler/fuse/fusion_cost.hpp"

#include <algorithm>

#include "compiler/ir/cost.hpp"

namespace winesap::compiler {

int operation_weight(const DeviceCosts& device, Op op) {
  switch (op) {
    case Op::Cast:
    case Op::Negate:
    case Op::Abs:
    case Op::Not:
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::Maximum:
    case Op::Minimum:
    case Op::Equal:
    case Op::Less:
    case Op::LessEqual:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Where:
    case Op::SafeIndex: return 1;
    default: return device.library_function_operations;
  }
}

double write_cost(const DeviceCosts& device, const ProgramBuffer& buffer) {
  return is_cached(device, buffer.elements) ? 0 : static_cast<double>(buffer.estimated_bytes());
}

double keep_cost(const DeviceCosts& device, const ProgramBuffer& buffer) {
  return write_cost(device, buffer) * (1 + device.held_byte_cost);
}

double group_cost(const DeviceCosts& device, const Group& group,
                  std::span<const ProgramBuffer> buffers) {
  double cost = 0;
  const std::vector<double> counts = evaluation_counts(group);
  for (std::size_t id = 0; id < counts.size(); ++id) {
    const Expression& expression = group.expressions[id];
    if (counts[id] < static_cast<double>(device.cached_elements)) continue;
    if (expression.kind == Expression::Kind::Apply) {
      cost += counts[id] * operation_weight(device, expression.op) / device.flops_per_byte;
    } else if (expression.kind == Expression::Kind::Load) {
      const ProgramBuffer& buffer = buffers[expression.buffer];
      cost += std::min(counts[id] * static_cast<double>(size_bytes(buffer.dtype)),
                       write_cost(device, buffer));
    }
  }
  for (const BufferId id : stored_buffers(group)) cost += keep_cost(device, buffers[id]);
  return cost;
}

}  // namespace winesap::compiler
