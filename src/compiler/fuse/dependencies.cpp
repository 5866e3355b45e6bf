#include "compiler/fuse/dependencies.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "winesap/error.hpp"

namespace winesap::compiler {
namespace {

/// Fresh levels lie this far apart, so that groups can be moved between them.
constexpr std::int64_t kLevelGap = std::int64_t{1} << 32;

}  // namespace

/// A breadth-first search along the edges of one direction, taken one edge at a time.
class Dependencies::Search {
 public:
  Search(const Dependencies& graph, const std::vector<GroupSet>& edges)
      : graph_(graph), edges_(edges), number_(++graph.searches_) {}

  bool has_reached(GroupId id) const { return graph_.marks_[id] == number_; }
  const std::vector<GroupId>& reached() const { return reached_; }

  void enter(GroupId id) {
    if (std::exchange(graph_.marks_[id], number_) != number_) reached_.push_back(id);
  }

  /// The far end of the next edge of the groups entered, or -1 if all have been followed.
  GroupId follow_edge() {
    while (expanded_ == 0 || edge_ == edges_[reached_[expanded_ - 1]].end()) {
      if (expanded_ == reached_.size()) return -1;
      edge_ = edges_[reached_[expanded_++]].begin();
    }
    ++graph_.steps_;
    return *edge_++;
  }

 private:
  const Dependencies& graph_;
  const std::vector<GroupSet>& edges_;
  std::uint64_t number_;
  std::vector<GroupId> reached_;
  std::size_t expanded_ = 0;
  GroupSet::const_iterator edge_;
};

GroupId Dependencies::add_group(const GroupSet& predecessors) {
  const auto id = static_cast<GroupId>(levels_.size());
  std::int64_t level = 0;
  for (const GroupId earlier : predecessors) {
    level = std::max(level, levels_[earlier] + kLevelGap);
    successors_[earlier].insert(successors_[earlier].end(), id);
  }
  predecessors_.push_back(predecessors);
  successors_.emplace_back();
  levels_.push_back(level);
  marks_.push_back(0);
  return id;
}

void Dependencies::add_edge(GroupId earlier, GroupId later) {
  while (levels_[earlier] >= levels_[later] && !reorder(earlier, later)) renumber_levels();
  predecessors_[later].insert(earlier);
  successors_[earlier].insert(later);
}

void Dependencies::merge(GroupId kept, GroupId absorbed) {
  const GroupSet before = std::exchange(predecessors_[absorbed], {});
  const GroupSet after = std::exchange(successors_[absorbed], {});
  for (const GroupId id : before) successors_[id].erase(absorbed);
  for (const GroupId id : after) predecessors_[id].erase(absorbed);
  for (const GroupId id : before) {
    if (id != kept) add_edge(id, kept);
  }
  for (const GroupId id : after) {
    if (id != kept) add_edge(kept, id);
  }
}

std::vector<GroupId> Dependencies::order() const {
  std::vector<GroupId> ids(levels_.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::stable_sort(ids, {}, [&](GroupId id) { return levels_[id]; });
  return ids;
}

std::vector<int> Dependencies::depths() const {
  std::vector<int> found(levels_.size());
  for (const GroupId id : order()) {
    for (const GroupId before : predecessors_[id])
      found[id] = std::max(found[id], found[before] + 1);
  }
  return found;
}

bool Dependencies::may_precede(GroupId earlier, const GroupSet& later) const {
  Search forward(*this, successors_);
  Search backward(*this, predecessors_);
  std::int64_t top = levels_[earlier];
  for (const GroupId id : later) {
    if (levels_[id] > levels_[earlier]) backward.enter(id);
    top = std::max(top, levels_[id]);
  }
  if (backward.reached().empty()) return false;
  forward.enter(earlier);
  for (int step = 0; step < kSearchBudget; step += 2) {
    const GroupId after = forward.follow_edge();
    if (after < 0) return false;
    if (backward.has_reached(after)) return true;
    if (levels_[after] < top) forward.enter(after);

    const GroupId before = backward.follow_edge();
    if (before < 0) return false;
    if (forward.has_reached(before)) return true;
    if (levels_[before] > levels_[earlier]) backward.enter(before);
  }
  return true;
}

bool Dependencies::may_precede_any(GroupId earlier,
                                   const std::function<bool(GroupId)>& is_wanted) const {
  Search forward(*this, successors_);
  forward.enter(earlier);
  for (int step = 0; step < kSearchBudget; ++step) {
    const GroupId after = forward.follow_edge();
    if (after < 0) return false;
    if (is_wanted(after)) return true;
    forward.enter(after);
  }
  return true;
}

/// Raises `later` and what follows it above `earlier`, or lowers `earlier` and what precedes it
/// below `later`, whichever is less work. Returns false if the levels there have no room.
bool Dependencies::reorder(GroupId earlier, GroupId later) {
  Search forward(*this, successors_);
  Search backward(*this, predecessors_);
  forward.enter(later);
  backward.enter(earlier);
  const std::int64_t top = levels_[earlier];
  const std::int64_t bottom = levels_[later];
  // The nearest levels of the groups that stay.
  std::int64_t above = top + kLevelGap * std::ssize(levels_);
  std::int64_t below = bottom - kLevelGap * std::ssize(levels_);
  while (earlier != later) {
    const GroupId after = forward.follow_edge();
    if (after < 0) return spread_levels(forward.reached(), top, above);
    if (backward.has_reached(after)) break;
    if (levels_[after] <= top) forward.enter(after);
    if (levels_[after] > top) above = std::min(above, levels_[after]);

    const GroupId before = backward.follow_edge();
    if (before < 0) return spread_levels(backward.reached(), bottom, below);
    if (forward.has_reached(before)) break;
    if (levels_[before] >= bottom) backward.enter(before);
    if (levels_[before] < bottom) below = std::max(below, levels_[before]);
  }
  throw InternalError("the fused groups form a cycle");
}

/// Moves the groups, in their order, to levels strictly between the two, and close to `near`.
bool Dependencies::spread_levels(std::vector<GroupId> ids, std::int64_t near, std::int64_t far) {
  const std::int64_t gap = std::min(std::abs(far - near) / (std::ssize(ids) + 1), kLevelGap);
  if (gap == 0) return false;
  std::ranges::stable_sort(ids, {}, [&](GroupId id) { return levels_[id]; });
  std::int64_t level = far > near ? near : near - gap * (std::ssize(ids) + 1);
  for (const GroupId id : ids) {
    level += gap;
    levels_[id] = level;
  }
  return true;
}

void Dependencies::renumber_levels() {
  std::vector<std::int64_t> distinct = levels_;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (std::int64_t& level : levels_)
    level = (std::ranges::lower_bound(distinct, level) - distinct.begin()) * kLevelGap;
  steps_ += levels_.size();
}

}  // namespace winesap::compiler
