/// The order among groups, against a plain search.

#include "compiler/fuse/dependencies.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "winesap/error.hpp"

namespace winesap::compiler {
namespace {

bool has_path(const Dependencies& graph, GroupId from, GroupId to) {
  GroupSet seen;
  for (std::vector<GroupId> open{from}; !open.empty();) {
    const GroupId id = open.back();
    open.pop_back();
    for (const GroupId after : graph.successors(id)) {
      if (seen.insert(after).second) open.push_back(after);
    }
  }
  return seen.contains(to);
}

void expect_ordered(const Dependencies& graph) {
  GroupSet done;
  for (const GroupId id : graph.order()) {
    EXPECT_TRUE(std::ranges::includes(done, graph.predecessors(id)));
    done.insert(id);
  }
}

TEST(Dependencies, AnswerAsAPlainSearchWhileEdgesAreAddedAndGroupsMerged) {
  constexpr GroupId kGroups = 40;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto any_below = [&](GroupId end) { return static_cast<GroupId>(random() % end); };
    Dependencies graph;
    for (GroupId id = 0; id < kGroups; ++id)
      graph.add_group(id % 3 == 0 ? GroupSet() : GroupSet{any_below(id)});
    for (int change = 0; change < 120; ++change) {
      const GroupId a = any_below(kGroups);
      const GroupId b = any_below(kGroups);
      ASSERT_EQ(graph.may_precede(b, {a}), has_path(graph, b, a)) << "seed " << seed;
      if (a == b || has_path(graph, b, a)) continue;
      if (change % 4 == 0 && !graph.may_precede(a, graph.predecessors(b))) {
        graph.merge(a, b);
      } else {
        graph.add_edge(a, b);
      }
    }
    expect_ordered(graph);
  }
}

TEST(Dependencies, RefuseACycle) {
  Dependencies graph;
  const GroupId first = graph.add_group({});
  const GroupId last = graph.add_group({graph.add_group({first})});
  EXPECT_THROW(graph.add_edge(last, first), InternalError);
}

TEST(Dependencies, FindRoomForAnyNumberOfGroupsBetweenTwo) {
  Dependencies graph;
  GroupId before = graph.add_group({});
  const GroupId last = graph.add_group({before});
  for (int count = 0; count < 200; ++count) {
    const GroupId between = graph.add_group({});
    graph.add_edge(between, last);
    graph.add_edge(before, between);
    before = between;
  }
  expect_ordered(graph);
}

/// A forward and a backward chain, in which each backward group asks about its forward one, and
/// gets a new predecessor that was made late.
std::uint64_t steps_for_layers(GroupId layers) {
  Dependencies graph;
  graph.add_group({});
  for (GroupId id = 1; id < 2 * layers; ++id) graph.add_group({id - 1});
  for (GroupId forward = 1; forward < layers; ++forward) {
    const GroupId backward = 2 * layers - 1 - forward;
    EXPECT_TRUE(graph.may_precede(forward, {backward}));
    EXPECT_FALSE(graph.may_precede(backward, {forward}));
    const GroupId late = graph.add_group({backward - 1});
    EXPECT_FALSE(graph.may_precede(backward, {late}));
    graph.add_edge(late, backward);
  }
  return graph.steps();
}

TEST(Dependencies, TakeBoundedWorkForEachLayer) {
  for (const GroupId layers : {100, 2000})
    EXPECT_LE(steps_for_layers(layers), std::uint64_t{Dependencies::kSearchBudget + 20} * layers);
}

}  // namespace
}  // namespace winesap::compiler
