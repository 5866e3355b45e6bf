#include "graph/checks.hpp"

#include <algorithm>
#include <functional>

#include "graph/scopes.hpp"
#include "graph/shape.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

std::vector<std::weak_ptr<Node>>& made_checks() {
  static auto* const checks = new std::vector<std::weak_ptr<Node>>;  // It is read at exit.
  return *checks;
}

const Suspicion& suspicion_of(const Tensor& tensor) { return node_of(tensor).suspicion; }

/// `unless_failed` makes a sound value. If the old one was lost, keeping it must keep that too.
Tensor keep_or_replace(const Tensor& failed, const Tensor& old, const Tensor& fresh) {
  Tensor result = unless_failed(failed, old, fresh);
  if (!suspicion_of(old).may_be_lost()) return result;
  return checked(result, failed & peek_failed({old}, Harm::SkippedWrite),
                 {"this value was computed from an index or a label that is out of range; check "
                  "them against the length of the axis or the number of classes"});
}

Tensors guard_step(const Tensors& old, const Tensors& fresh, const Tensors& results,
                   const std::function<bool(std::size_t)>& reports_skips) {
  Tensors written = fresh;
  Tensors suspects = joined(fresh, results);
  std::erase_if(suspects, [](const Tensor& x) { return !suspicion_of(x).may_stop_step(); });
  while (!suspects.empty()) {
    const Device device = suspects[0].device();
    const auto is_there = [&](const Tensor& x) { return x.device() == device; };
    const auto others = std::stable_partition(suspects.begin(), suspects.end(), is_there);
    const Tensors there(suspects.begin(), others);
    suspects.erase(suspects.begin(), others);
    const Tensor failed = has_failed(there, Harm::SkippedStep);
    const Tensor peeked = peek_failed(there, Harm::SkippedStep);
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      if (!is_there(fresh[i]) || same_node(old[i], fresh[i])) continue;
      written[i] = keep_or_replace(reports_skips(i) ? failed : peeked, old[i], fresh[i]);
    }
  }
  return written;
}

}  // namespace

void remember_check(const Tensor& check) {
  if (node_of(check).traced || TransformScope::is_tracing()) return;
  const std::scoped_lock lock(graph_mutex());
  auto& checks = made_checks();
  if (checks.size() == checks.capacity()) {
    std::erase_if(checks, [](const auto& made) { return made.expired(); });
    checks.reserve(2 * checks.size());
  }
  checks.push_back(TensorAccess::pointer(check));
}

Tensor make_check(const Tensor& evidence, Complaint complaint) {
  const Tensor chosen = BranchScope::active_condition();
  const Tensor counted =
      chosen.defined() ? where(chosen, evidence, zeros_like(evidence)) : evidence;
  Tensor check = make_tensor({Op::Check, {counted}, std::move(complaint), {}, DType::UInt32});
  remember_check(check);
  return check;
}

Tensor checked(const Tensor& value, const Tensor& evidence, Complaint complaint) {
  if (element_count(evidence) == 0) return value;
  return make_tensor({Op::Depend, {value, make_check(evidence, std::move(complaint))}});
}

Tensor has_failed(const Tensors& values, Harm harm) {
  return make_tensor({Op::Failed, values, FailureQuery{harm, false}, {}, DType::Bool});
}

Tensor peek_failed(const Tensors& values, Harm harm) {
  return make_tensor({Op::Failed, values, FailureQuery{harm, true}, {}, DType::Bool});
}

Tensor unless_failed(const Tensor& failed, const Tensor& old, const Tensor& fresh) {
  return make_tensor({Op::Recover, {fresh, old, failed}});
}

Tensor written_in_place(const Tensor& old, const Tensor& fresh) {
  if (suspicion_of(old).is_lost_with(suspicion_of(fresh))) return fresh;
  return keep_or_replace(has_failed({fresh}, Harm::SkippedWrite), old, fresh);
}

Tensors written_by_step(const Tensors& old, const Tensors& fresh, const Tensors& results) {
  return guard_step(old, fresh, results, [](std::size_t /*target*/) { return true; });
}

Tensors stored_by_step(const Variables& variables, const Tensors& old, const Tensors& fresh,
                       const Tensors& results) {
  return guard_step(old, fresh, results, [&](std::size_t target) {
    return VariableAccess::state(variables[target]).reports_skips;
  });
}

Tensors pending_checks() {
  const std::scoped_lock lock(graph_mutex());
  Tensors pending;
  for (const std::weak_ptr<Node>& made : made_checks()) {
    Tensor check;
    TensorAccess::pointer(check) = made.lock();
    if (check.defined() && !node_of(check).buffer) pending.push_back(std::move(check));
  }
  return pending;
}

}  // namespace winesap
