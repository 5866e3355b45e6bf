#include "readbacks.hpp"

#include <algorithm>

#include "graph/node.hpp"

namespace winesap::python::pytorch {
namespace {

/// Enough for a loop that reads the loss of the step before the last.
constexpr std::size_t kRememberedRuns = 6;
constexpr std::size_t kMostAskedKinds = 64;

}  // namespace

Readbacks::Kind Readbacks::kind_of(const Stretch& stretch) {
  return {stretch.code.records.size(), stretch.code.operands.size(), stretch.outputs.size()};
}

std::unique_ptr<EarlyRead> Readbacks::plan(const Stretch& stretch) {
  const auto asked = asked_.extract(kind_of(stretch));
  return asked ? std::make_unique<EarlyRead>(std::move(asked.mapped())) : nullptr;
}

void Readbacks::note_run(const Stretch& stretch, const Tensors& results,
                         std::unique_ptr<EarlyRead> early) {
  Run run{kind_of(stretch), {}, std::move(early)};
  for (std::size_t number = 0; number + stretch.donated.size() < results.size(); ++number) {
    const std::shared_ptr<Node>& node = TensorAccess::pointer(results[number]);
    if (node->buffer->size_bytes() <= kMostFetchedBytes / 2) run.results.push_back({node, number});
  }
  if (run.results.empty()) return;
  if (runs_.size() == kRememberedRuns) runs_.pop_back();
  runs_.push_front(std::move(run));
}

Tensor Readbacks::fetch(const Tensor& array) {
  const std::shared_ptr<Node>& node = TensorAccess::pointer(array);
  const auto is_it = [&](const Result& result) {
    return !result.node.owner_before(node) && !node.owner_before(result.node);
  };
  for (const Run& run : runs_) {
    const auto result = std::ranges::find_if(run.results, is_it);
    if (result == run.results.end()) continue;
    if (asked_.size() > kMostAskedKinds) asked_.clear();
    std::vector<std::size_t>& asked = asked_[run.kind];
    if (std::ranges::count(asked, result->number) == 0) asked.push_back(result->number);
    if (!run.early) return {};

    const nb::gil_scoped_release released;
    const auto bytes = run.early->wait_for(result->number, *node->buffer);
    const DeviceScope scope(Device("cpu"));
    return bytes ? Tensor::from_bytes(*bytes, array.shape(), array.dtype()) : Tensor();
  }
  return {};
}

}  // namespace winesap::python::pytorch
