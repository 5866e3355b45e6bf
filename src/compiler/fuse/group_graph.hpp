/// A program between fusion and scheduling.
#pragma once

#include "compiler/fuse/dependencies.hpp"
#include "compiler/ir/program.hpp"

namespace winesap::compiler {

/// Groups that have no order yet, other than what they need of each other. One that has been merged
/// into another, or that nothing needs, stays in its place with no stores.
struct GroupGraph {
  std::vector<ProgramBuffer> buffers;
  std::vector<BufferId> outputs;
  std::vector<Group> groups;
  Dependencies dependencies;

  GroupId add(Group group, const GroupSet& predecessors) {
    groups.push_back(std::move(group));
    return dependencies.add_group(predecessors);
  }
};

inline bool has_stores(const Group& group) {
  return !group.stores.empty() || !group.element_stores.empty() || !group.reduction_stores.empty();
}

}  // namespace winesap::compiler
