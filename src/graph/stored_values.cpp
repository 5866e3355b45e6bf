#include "graph/stored_values.hpp"

#include <algorithm>
#include <utility>

#include "graph/atomic_step.hpp"
#include "graph/checks.hpp"

namespace winesap {
namespace {

/// Variables that nobody reads, such as the statistics of batch norms, would keep the work of every
/// pass pending, and then run all of it side by side. So when one is written again with much work
/// still behind it, those that wait are all computed.
class WaitingVariables {
 public:
  void before_write(const std::shared_ptr<VariableState>& state) {
    const Node& old = node_of(state->value);
    if (old.pending_depth > 0) {
      if (pending_work_bytes(old) <= kMostWorkBytes) return;
      waiting_.push_back(state);
      compute_all();
    }
    if (waiting_.size() == waiting_.capacity()) forget_finished();
    waiting_.push_back(state);
  }

 private:
  static constexpr std::uint64_t kMostWorkBytes = std::uint64_t{256} << 20U;

  void forget_finished() {
    std::erase_if(waiting_, [](const std::weak_ptr<VariableState>& weak) {
      const auto state = weak.lock();
      return !state || node_of(state->value).pending_depth == 0;
    });
    // A variable is listed again each time that it has run and is written anew.
    std::ranges::sort(waiting_, std::owner_less());
    const auto repeats = std::ranges::unique(
        waiting_, [](const auto& a, const auto& b) { return !a.owner_before(b); });
    waiting_.erase(repeats.begin(), repeats.end());
    waiting_.reserve(2 * waiting_.size());
  }

  void compute_all() {
    Tensors values;
    for (const std::weak_ptr<VariableState>& weak : std::exchange(waiting_, {})) {
      const auto state = weak.lock();
      if (state && node_of(state->value).pending_depth > 0) values.push_back(state->value);
    }
    std::ranges::sort(values, {}, [](const Tensor& value) { return node_of(value).serial; });
    evaluate(values);
  }

  std::vector<std::weak_ptr<VariableState>> waiting_;
};

}  // namespace

void store_value(const Variable& variable, const Tensor& value) {
  static auto* const waiting = new WaitingVariables;  // Outlives variables in static storage.
  const std::scoped_lock lock(graph_mutex());
  Tensor& stored = VariableAccess::state(variable).value;
  waiting->before_write(VariableAccess::pointer(variable));
  const bool is_safe =
      AtomicStep::note_write(variable) || !node_of(value).suspicion.may_stop_step();
  stored = is_safe ? value : stored_by_step({variable}, {stored}, {value})[0];
}

}  // namespace winesap
