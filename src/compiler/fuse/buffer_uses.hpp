/// Which groups load each buffer, and about when.
#pragma once

#include <deque>

#include "compiler/device_costs.hpp"
#include "compiler/fuse/group_graph.hpp"

namespace winesap::compiler {

class BufferUses {
 public:
  BufferUses(const GroupGraph& graph, const DeviceCosts& device);

  /// The longest chain of groups before this one, at the start.
  int depth(GroupId id) const { return depths_[id]; }
  int last_depth(BufferId id) const { return uses_[id].last_depth; }
  const GroupSet& consumers(BufferId id) const { return uses_[id].consumers; }

  /// The buffer may be a new one.
  void add(BufferId id, GroupId consumer);
  void remove(BufferId id, const GroupSet& consumers);

  /// Of storing the buffer, and of holding it until its last use if that is far off.
  double cost_to_store(BufferId id) const;
  /// What it adds to that to have the buffer in memory at this depth too.
  double cost_to_hold(BufferId id, int depth) const;
  /// The most that the temporaries take at one depth.
  std::uint64_t peak_bytes() const;

 private:
  struct Uses {
    GroupSet consumers;
    /// Of the group that stores it, and of its last consumer.
    int first_depth = 0;
    int last_depth = -1;
  };

  const GroupGraph& graph_;
  const DeviceCosts& device_;
  std::vector<int> depths_;
  /// It grows while its entries are in use.
  std::deque<Uses> uses_;
};

}  // namespace winesap::compiler
