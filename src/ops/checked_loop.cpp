#include "ops/checked_loop.hpp"

#include "graph/checks.hpp"
#include "ops/lower_checks.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Adds a last carry, which keeps the first failure of a check.
void carry_status(Loop& loop, Tensors& inputs, const Tensor& status) {
  const auto place = static_cast<std::ptrdiff_t>(loop.carry_count++);
  inputs.insert(inputs.begin() + place, make_constant(0, {}, DType::UInt32, status.device()));
  const SymbolicScope symbolic;
  const Tensor before = make_placeholder(status);
  loop.body.parameters.insert(loop.body.parameters.begin() + place, before);
  loop.body.results.insert(loop.body.results.begin() + place,
                           where(equal(before, 0), status, before));
  // On made-up values a while_loop might never end.
  if (!loop.iterations.length) loop.body.results[0] = loop.body.results[0] & equal(status, 0);
}

}  // namespace

Tensors make_checked_loop(Loop loop, Tensors inputs) {
  const Device device = loop.body.results[0].device();
  const auto first_status = static_cast<std::ptrdiff_t>(loop.carry_count);
  LoweredChecks lowered = lower_checks(loop.body.parameters, loop.body.results, false);
  loop.body.results = lowered.outputs;
  for (const Tensor& status : lowered.statuses) carry_status(loop, inputs, status);
  Tensors results = make_loop_node(std::move(loop), std::move(inputs), device);
  if (lowered.statuses.empty()) return results;

  Tensors operands(1);
  for (Complaint& complaint : lowered.complaints) {
    const auto status = results.begin() + first_status;
    operands.push_back(make_check(*status, std::move(complaint)));
    results.erase(status);
  }
  for (Tensor& result : results) {
    operands[0] = result;
    result = make_tensor({Op::Depend, operands});
  }
  return results;
}

}  // namespace winesap
