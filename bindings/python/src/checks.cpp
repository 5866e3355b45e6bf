/// Steps and writes that heed failed checks. See graph/checks.hpp.
#include "graph/checks.hpp"

#include <algorithm>

#include "binding.hpp"
#include "callback.hpp"
#include "graph/atomic_step.hpp"
#include "graph/regions.hpp"
#include "graph/walk.hpp"
#include "runtime/ledger.hpp"
#include "support/environment.hpp"
#include "winesap/error.hpp"

namespace winesap::python {
namespace {

Tensors as_one_step(const std::function<Tensors()>& body) {
  AtomicStep step;
  Tensors results = body();
  step.commit(results);
  return results;
}

std::optional<Tensor> would_stop_step(Tensors arrays) {
  std::erase_if(arrays, [](const Tensor& x) { return !node_of(x).suspicion.may_stop_step(); });
  return arrays.empty() ? std::nullopt : std::optional(peek_failed(arrays, Harm::SkippedStep));
}

bool may_not_end(const Tensor& tensor) {
  const Node& node = node_of(tensor);
  if (node.op == Op::Exchange) return !node.buffer;
  if (node.op == Op::Loop && !loop_of(node).iterations.length) return true;
  return std::ranges::any_of(regions_of(node), [](const Region& region) {
    return std::ranges::any_of(pending_order(region.results), may_not_end);
  });
}

/// A `while_loop` or an exchange might never end, and much work would hold up the exit.
bool is_quick(const Tensor& check) {
  constexpr std::uint64_t kMostWorkBytes = std::uint64_t{256} << 20U;
  return pending_work_bytes(node_of(check)) <= kMostWorkBytes &&
         std::ranges::none_of(pending_order({check}), may_not_end);
}

/// Python drops its arrays before the process ends, so work that nobody has read is checked here.
void run_pending_checks() {
  const std::unique_lock lock(graph_mutex(), std::try_to_lock);
  if (!lock) return;
  Tensors checks = pending_checks();
  std::erase_if(checks, std::not_fn(is_quick));
  try {
    evaluate(checks);
  } catch (const Error& error) {
    log_line(LogLevel::Info, error.what());
  }
}

}  // namespace

void bind_checks(nb::module_& module) {
  define_waiting(module, "as_one_step", as_one_step);
  define_waiting(module, "has_ever_failed", [](const std::string& id) {
    const std::scoped_lock lock(graph_mutex());
    return Ledger::of(DeviceAccess::backend(Device(id))).has_ever_failed();
  });
  define(module, "written_in_place", written_in_place);
  define(module, "written_by_step", written_by_step);
  define(module, "would_stop_step", would_stop_step);
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function(run_pending_checks, nb::call_guard<nb::gil_scoped_release>()));
}

}  // namespace winesap::python
