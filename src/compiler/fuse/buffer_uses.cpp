#include "compiler/fuse/buffer_uses.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/fuse/fusion_cost.hpp"

namespace winesap::compiler {
namespace {

/// Groups that are so few levels apart run at about the same time.
constexpr int kNearDepth = 4;

}  // namespace

BufferUses::BufferUses(const GroupGraph& graph, const DeviceCosts& device)
    : graph_(graph),
      device_(device),
      depths_(graph.dependencies.depths()),
      uses_(graph.buffers.size()) {
  for (GroupId id = 0; id < std::ssize(graph.groups); ++id) {
    for (const BufferId buffer : loaded_buffers(graph.groups[id])) add(buffer, id);
    for (const BufferId buffer : stored_buffers(graph.groups[id]))
      uses_[buffer].first_depth = depths_[id];
  }
}

void BufferUses::add(BufferId id, GroupId consumer) {
  uses_.resize(graph_.buffers.size());
  uses_[id].consumers.insert(consumer);
  uses_[id].last_depth = std::max(uses_[id].last_depth, depths_[consumer]);
}

void BufferUses::remove(BufferId id, const GroupSet& consumers) {
  uses_[id].last_depth = -1;
  for (const GroupId consumer : std::exchange(uses_[id].consumers, {})) {
    if (!consumers.contains(consumer)) add(id, consumer);
  }
}

double BufferUses::cost_to_store(BufferId id) const {
  if (uses_[id].consumers.empty()) return 0;
  const bool is_brief = uses_[id].last_depth <= uses_[id].first_depth + kNearDepth;
  return (is_brief ? write_cost : keep_cost)(device_, graph_.buffers[id]);
}

double BufferUses::cost_to_hold(BufferId id, int depth) const {
  const ProgramBuffer& buffer = graph_.buffers[id];
  if (buffer.role != ProgramBuffer::Role::Temporary) return 0;
  const Uses& uses = uses_[id];
  const double write = write_cost(device_, buffer);
  const bool is_near = depth <= std::max(uses.first_depth, uses.last_depth) + kNearDepth;
  return (uses.consumers.empty() ? write : 0) + (is_near ? 0 : keep_cost(device_, buffer) - write);
}

std::uint64_t BufferUses::peak_bytes() const {
  std::vector<std::uint64_t> held_bytes(depths_.size() + 1);
  for (BufferId id = 0; id < std::ssize(uses_); ++id) {
    const ProgramBuffer& buffer = graph_.buffers[id];
    if (buffer.role != ProgramBuffer::Role::Temporary || uses_[id].consumers.empty()) continue;
    held_bytes[uses_[id].first_depth] += buffer.estimated_bytes();
    held_bytes[uses_[id].last_depth + 1] -= buffer.estimated_bytes();
  }
  std::partial_sum(held_bytes.begin(), held_bytes.end(), held_bytes.begin());
  return std::ranges::max(held_bytes);
}

}  // namespace winesap::compiler
