/// Which groups must finish before which, kept acyclic while fusion adds edges and merges groups.
///
/// Each group has a level that is higher than those of its predecessors, so a search for a path
/// visits only the levels between its ends. It advances from both ends in turn, and stops when
/// either side is exhausted. A new edge against the levels moves only that side. No operation
/// therefore depends on the size of the whole graph.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

namespace winesap::compiler {

/// A place in `GroupGraph::groups`.
using GroupId = int;
using GroupSet = std::set<GroupId>;

class Dependencies {
 public:
  /// The most edges that one question follows. Beyond that the answer is the cautious one.
  static constexpr int kSearchBudget = 1024;

  GroupId add_group(const GroupSet& predecessors);
  /// Throws InternalError if the edge closes a cycle.
  void add_edge(GroupId earlier, GroupId later);
  /// Gives all the edges of `absorbed` to `kept`. No other group may lie on a path between the two.
  void merge(GroupId kept, GroupId absorbed);

  const GroupSet& predecessors(GroupId id) const { return predecessors_[id]; }
  const GroupSet& successors(GroupId id) const { return successors_[id]; }

  /// All groups, each after its predecessors.
  std::vector<GroupId> order() const;
  /// For each group, the length of the longest chain before it.
  std::vector<int> depths() const;

  /// False only if no path leads from `earlier` to another group among `later`.
  bool may_precede(GroupId earlier, const GroupSet& later) const;
  /// False only if no path leads from `earlier` to a group that `is_wanted`.
  bool may_precede_any(GroupId earlier, const std::function<bool(GroupId)>& is_wanted) const;

  /// How many edges all searches have followed.
  std::uint64_t steps() const { return steps_; }

 private:
  class Search;

  bool reorder(GroupId earlier, GroupId later);
  bool spread_levels(std::vector<GroupId> ids, std::int64_t near, std::int64_t far);
  void renumber_levels();

  std::vector<GroupSet> predecessors_;
  std::vector<GroupSet> successors_;
  std::vector<std::int64_t> levels_;
  /// For each group, the number of the last search that reached it.
  mutable std::vector<std::uint64_t> marks_;
  mutable std::uint64_t searches_ = 0;
  mutable std::uint64_t steps_ = 0;
};

}  // namespace winesap::compiler
