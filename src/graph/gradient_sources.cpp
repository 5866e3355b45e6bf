#include "graph/gradient_sources.hpp"

#include <unordered_map>
#include <unordered_set>

#include "graph/outputs.hpp"
#include "graph/primitive.hpp"
#include "graph/scopes.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

/// From the serial of each source to the depth of its gradient.
thread_local std::unordered_map<std::uint64_t, int> source_depths;
thread_local int read_permits = 0;

}  // namespace

Tensor make_gradient_source(const Tensor& input) {
  Tensor source = make_tensor({Op::Identity, {input}});
  source_depths.emplace(node_of(source).serial, GradientScope::depth());
  return source;
}

void forget_closed_gradient_sources() {
  std::erase_if(source_depths,
                [](const auto& source) { return source.second > GradientScope::depth(); });
}

bool carries_gradient(const Tensor& tensor) {
  if (GradientScope::depth() == 0) return false;
  const std::scoped_lock lock(graph_mutex());
  std::vector<const Node*> pending{&node_of(tensor)};
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    const bool may_carry = is_floating(node.dtype) || has_outputs(node.op);
    if (!GradientScope::covers(node) || !may_carry || !seen.insert(&node).second) continue;
    if (source_depths.contains(node.serial) || node.op == Op::Placeholder) return true;
    for (const Tensor& input : gradient_inputs(node)) pending.push_back(&node_of(input));
  }
  return false;
}

void require_readable(const Tensor& tensor) {
  const bool permitted = read_permits > 0 && GradientScope::depth() < 2;
  // A traced tensor has no value at all, and `evaluate` says so.
  if (permitted || node_of(tensor).traced || !carries_gradient(tensor)) return;
  throw UsageError(
      "grad: a value that depends on what is being differentiated is read into host memory, where "
      "its gradient would be lost; compute with this library's ops, or read stop_gradient(value) "
      "if no gradient is wanted");
}

ReadPermit::ReadPermit() { ++read_permits; }
ReadPermit::~ReadPermit() { --read_permits; }

}  // namespace winesap
